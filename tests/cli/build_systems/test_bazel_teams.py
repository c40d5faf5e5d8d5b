"""What several users share under Bazel, remote workers, and hits from a new sandbox."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import servers
import support
from bazel_workspace import workspace
from crosstool_shim.util import execroot
from support import KERNEL, REPOSITORY, Project

pytestmark = pytest.mark.toolchains

SETTINGS = """
toolchain: {cuda_archs: [80], hip_archs: [gfx906]}
rules:
  - {id: value, reason: A path with a folder., when: {source: ./fill.cu}, add: [-include, '${rules_dir}/forced/value.h']}
"""
RULED = {"shim.yaml": SETTINGS, "forced/value.h": "#define VALUE 5\n"}


def fetched(project, name="shim", **env):
    into = project.top / "external" / name
    project.run("shim", "bazel", "fetch", "--into", into, "--bazel-version", "8.0.0", env=env)
    return into


def action_inputs(repository):
    names = json.loads(re.search(r'name = "files",\s*srcs = (.*),', (repository / "BUILD.bazel").read_text())[1])
    return {name: (repository / name).read_bytes() for name in [*names, "BUILD.bazel", "command"]}


@pytest.mark.matrix
def test_two_users_get_the_same_inputs(tmp_path):
    def inputs(who):
        user = Project(tmp_path / who, who).write({**RULED, "../config/shim/shim.yaml": f"log: ~/{who}.log"})
        user.script("../bin/node", f"echo {who}")
        user.first_on_path("../bin")
        return action_inputs(fetched(user, HOME=user.top))

    first = inputs("first")
    assert inputs("second") == first
    for private in (tmp_path, REPOSITORY, sys.prefix):
        assert [name for name, data in first.items() if os.fsencode(private) in data] == []


@pytest.mark.matrix
def test_a_back_end_that_is_off_is_no_part_of_the_toolchain(project):
    hipcc = project.script("../rocm/hipcc", 'exec hipcc "$@"')
    with_hip = (fetched(project, SHIM_HIPCC=hipcc) / "wrapper").read_text()
    project.script("../rocm/hipcc", 'exec hipcc -DNEW "$@"')
    assert (fetched(project, SHIM_HIPCC=hipcc) / "wrapper").read_text() != with_hip
    assert "enabled = False" in (fetched(project, SHIM_HIPCC="off") / "hip/BUILD.bazel").read_text()


def test_a_second_fetch_runs_no_compiler(project):
    words = ["shim", "bazel", "fetch", "--into", fetched(project), "--bazel-version", "8.0.0"]
    project.run("strace", "-fqq", "-e", "trace=execve", "-e", "status=successful", "-o", "calls", *words)
    started = re.findall(rb'execve\("([^"]+)"', project.read("calls"))
    assert [path for path in started if not re.search(rb"/(shim|python)[^/]*$", path)] == []


class Sandboxes:
    """Execution roots as linux-sandbox makes them: each has a new number, and links to its inputs."""

    def __init__(self, project, repository=None):
        self.project, self.repository, self.count = project, repository, 8

    def run(self, *words, env=("PWD=/proc/self/cwd",)):
        """Whether Python started, and the sandbox's root."""
        self.count += 1
        root = self.project.top / f"base/sandbox/linux-sandbox/{self.count}/execroot/_main"
        links = {path.relative_to(self.project.path): path for path in self.project.path.rglob("*") if path.is_file()}
        for name in action_inputs(self.repository) if self.repository else ():
            links[Path("external/shim", name)] = self.repository / name
        for name, target in links.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(target)
        calls = self.project.top / "calls"
        path = f"PATH={os.path.dirname(support.nvcc())}:/usr/bin:/bin"
        self.project.run("strace", "-qq", "-e", "trace=execve", "-o", calls, "env", "-i", path, *env, *words, cwd=root)
        return b"python" in calls.read_bytes(), root


@pytest.mark.parametrize(
    "flags",
    [["-g"], ["-x", "cuda", "-g"], pytest.param(["-x", "hip", "--offload-arch=gfx906"], marks=pytest.mark.matrix)],
    ids=str,
)
def test_the_launcher_serves_a_new_sandbox_and_follows_its_inputs(project, flags):
    project.write({"a.cc": '#include "value.h"\nchar text[] = VALUE;\n', "inc/value.h": '#define VALUE "marker-old"'})
    sandboxes = Sandboxes(project, fetched(project))
    words = ["external/shim/wrapper", *flags, "-iquote", ".", "-Iinc", "-MD", "-MF", "a.d", "-c", "a.cc", "-o", "a.o"]
    assert [sandboxes.run(*words)[0] for _ in range(3)] == [True, False, False]
    fetched(project)
    assert not sandboxes.run(*words)[0]
    for name in ("inc/value.h", "value.h"):
        project.write({name: f'#define VALUE "marker-{name}"'})
        root = sandboxes.run(*words)[1]
        assert f"marker-{name}".encode() in (root / "a.o").read_bytes()
        assert b"sandbox" not in (root / "a.d").read_bytes().replace(os.fsencode(project.top), b"")


def test_an_object_that_holds_its_sandboxs_path_is_not_served_to_another(project):
    project.write({"a.c": "int main() {}"})
    sandboxes = Sandboxes(project, fetched(project))
    for _ in range(2):
        root = sandboxes.run("external/shim/wrapper", "-g", "-c", "a.c", "-o", "a.o", env=["PWD=/"])[1]
        assert os.fsencode(root) in (root / "a.o").read_bytes()


def test_an_execution_root_with_no_pwd_gets_one(project):
    sandboxes = Sandboxes(project.write({"k.cu": KERNEL}))
    words, env = ["nvcc", "-Xcompiler", "-g1", "-c", "k.cu", "-o", "k.o"], [f"SHIM_CACHE_DIR={project.cache}"]
    (_, root), (started_python, _) = (sandboxes.run(support.BIN / "shim", *words, env=env) for _ in range(2))
    assert not started_python
    assert b"linux-sandbox" not in (root / "k.o").read_bytes()
    explained = project.explain(*words, cwd=root, env={"PWD": None})
    assert "bazel-working-folder" in [change["rule"] for change in explained["changes"]]
    assert explained["commands"][0]["env"]["PWD"] == execroot.BAZEL_PWD


def test_a_wrapper_runs_with_nothing_but_its_inputs_and_a_bare_python(project):
    repository = fetched(project.write({**RULED, "fill.cu": "int value = VALUE;\n"}))
    worker = Project(project.top, "worker").write({"fill.cu": project.read("fill.cu")})
    worker.write({f"external/shim/{name}": data for name, data in action_inputs(repository).items()})
    (worker / "external/shim/wrapper").chmod(0o755)
    worker.run("env", "-i", "external/shim/wrapper", "-arch=sm_80", "-MD", "-c", "fill.cu", "-o", "fill.o")
    assert b"external/shim/shim-bundle/files/0/value.h" in worker.read("fill.d")
    assert not project.counters().get("miss.first_build")


@pytest.mark.matrix
def test_two_users_hit_each_others_disk_cache(tmp_path):
    summaries = []
    for who in ("first", "second"):
        with workspace(tmp_path / who, version=8) as project:
            project.run(sys.executable, "-m", "venv", venv := project.top / "venv")
            project.run(venv / "bin/pip", "install", "-q", REPOSITORY)
            project.first_on_path(venv / "bin")
            project.write(RULED).run("shim", "bazel", "init", env={"HOME": project.top})
            options = ["--config=shim", "--incompatible_strict_action_env", f"--disk_cache={tmp_path}/disk"]
            done = project.bazel("run", *options, "//:app")
            assert done.stdout == "1 5 3\n"
            summaries.append(re.search(r"\d+ processes: .*", done.stderr)[0])
    assert "linux-sandbox" in summaries[0]
    assert "linux-sandbox" not in summaries[1]


@pytest.mark.matrix
def test_remote_execution_on_workers_with_nothing_of_ours(tmp_path):
    mounts = ["/usr:/usr", "/usr/bin:/bin", "/usr/lib:/lib", "/usr/lib64:/lib64", "/etc/alternatives:/etc/alternatives"]
    toolkit = support.cuda_root()
    with servers.buildbox(tmp_path, *mounts, f"{toolkit}:{toolkit}") as farm, workspace(tmp_path, version=8) as project:
        project.write(RULED).run("shim", "bazel", "init", env={"SHIM_NVCC": toolkit / "bin/nvcc"})
        options = [f"--remote_executor={farm.url}", "--spawn_strategy=remote", "--incompatible_strict_action_env"]
        assert project.app(*options) == ("1 5 3", 0, 0)


GPU_TARGETS = {
    "BUILD.bazel": """load("@shim//:defs.bzl", "cc_binary", "cc_library", "cuda_library", "hip_library")
cuda_library(name = "cuda_inner", srcs = ["inner.cu"], rdc = True)
cuda_library(name = "cuda_outer", srcs = ["outer.cu"], copts = ["-rdc=true"], deps = [":cuda_inner"])
hip_library(name = "hip_inner", srcs = ["inner.hip"], rdc = True)
hip_library(name = "hip_outer", srcs = ["outer.hip"], rdc = True, deps = [":hip_inner"])
cc_library(name = "cuda_host", srcs = ["cuda_host.cc"], deps = ["@shim//cuda:runtime", ":cuda_outer"])
cc_library(name = "hip_host", srcs = ["hip_host.cc"], deps = ["@shim//hip:runtime", ":hip_outer"])
cc_binary(name = "with_cuda", srcs = ["main.cc"], deps = [":cuda_host"])
cc_binary(name = "with_hip", srcs = ["main.cc"], deps = [":hip_host"])
""",
    "main.cc": "int host();\nint main() { return host(); }\n",
    "cuda_host.cc": "#include <cuda_runtime.h>\nint launch(int *);\nint host() { return !cudaGetErrorName(cudaSuccess) + launch(0); }",
    "hip_host.cc": "#include <hip/hip_runtime_api.h>\nint launch(int *);\nint host() { return !hipGetErrorName(hipSuccess) + launch(0); }",
    **{
        f"{name}.{suffix}": header + text
        for suffix, header in (("cu", ""), ("hip", "#include <hip/hip_runtime.h>\n"))
        for name, text in {
            "inner": "__device__ int next(int x) { return x + 1; }",
            "outer": "__device__ int next(int);\n__global__ void step(int *p) { *p = next(*p); }\nint launch(int *p) { if (p) step<<<1, 1>>>(p); return 0; }",
        }.items()
    },
}


@pytest.mark.matrix
@pytest.mark.parametrize(("version", "host"), [(7, "gcc"), (8, "clang-15")])
def test_relocatable_code_the_runtimes_and_a_back_end_left_out(tmp_path, version, host):
    with workspace(tmp_path, version=version) as project:
        project.write(GPU_TARGETS).run("shim", "bazel", "init", env={"SHIM_HOST_COMPILER": host})
        for options in (["--dynamic_mode=off"], ["--dynamic_mode=fully", "--features=layering_check"]):
            project.bazel("build", "--config=shim", *options, "//...")
            for name, device_code in (("with_cuda", b"sm_80"), ("with_hip", b"gfx906")):
                project.run(f"bazel-bin/{name}")
                assert device_code in project.read(f"bazel-bin/{name}")
        project.bazel("clean")
        project.bazel("build", "--config=shim", "--@shim//hip:enabled=false", "//...")
        assert [path.name for path in (project / "bazel-bin").glob("with_*") if not path.suffix] == ["with_cuda"]


def test_a_toolkits_libraries_become_targets(project):
    toolkit = project.top / "toolkit"
    project.run("cp", "-rs", Path(support.cuda("12.4")).parent.parent, toolkit)
    (toolkit / "bin/nvcc").unlink()
    project.run("cp", support.cuda("12.4"), toolkit / "bin")
    folder = next(toolkit.glob("targets/*/lib"))
    (folder / "libcublas.so.12").touch()
    text = (fetched(project, SHIM_NVCC=toolkit / "bin/nvcc") / "cuda/BUILD.bazel").read_text()
    libraries = json.loads(re.search(r"libraries = (.*),", text)[1])
    assert libraries["cublas"] == [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", str(folder), "-l:libcublas.so.12"]
    assert "stdc++" not in libraries

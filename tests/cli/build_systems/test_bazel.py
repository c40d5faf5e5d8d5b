"""Bazel 7 under linux-sandbox, with no network: local stand-ins take the place of its own dependencies."""

import contextlib
import json
import re
import shutil

import pytest

import support
import toolchains
from crosstool_shim.cli.build_systems import bazel_repository
from support import BIN, Project


def forwarding(names, body):
    return "".join(f"def {name}(**kwargs):\n    {body.format(name)}\n" for name in names.split())


STAND_INS = {
    "rules_cc": {
        "cc/defs.bzl": forwarding("cc_library cc_binary cc_toolchain cc_toolchain_suite", "native.{}(**kwargs)")
    },
    "bazel_skylib": {"bzl_library.bzl": forwarding("bzl_library", "pass")},
    "rules_python": {"python/defs.bzl": forwarding("py_binary py_test", "pass")},
}


class Workspace(Project):
    def __init__(self, top, *, example="bazel", bzlmod=False):
        super().__init__(top)
        self.example(example)
        self.options = ["--repository_disable_download", "--spawn_strategy=linux-sandbox", "--verbose_failures"]
        for name, files in STAND_INS.items():
            packages = {re.sub(r"[^/]*$", "BUILD", path, count=1): "" for path in files}
            marks = {"WORKSPACE": "", "MODULE.bazel": f'module(name = "{name}")'}
            self.write({f"../{name}/{path}": text for path, text in {**files, **packages, **marks}.items()})
        if bzlmod:
            self._stand_in_for_modules()
        else:
            (self / "MODULE.bazel").unlink()
            self.write(
                {"WORKSPACE": "\n".join(f'local_repository(name = "{name}", path = "../{name}")' for name in STAND_INS)}
            )
            self.options.append("--noenable_bzlmod")

    @property
    def install(self):
        return next(path for path in toolchains.path("bazel").glob("share/bazel/install/*") if path.is_dir())

    def _stand_in_for_modules(self):
        """Bazel's own module names more. Only `platforms` needs any content, and Bazel carries that."""
        shutil.copytree(self.install / "platforms", self.top / "platforms")
        host = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
        self.write({"../platforms/MODULE.bazel": f'module(name = "platforms")\n{host}'})
        lines = ['module(name = "example")']
        for name in re.findall(
            r'bazel_dep\(name = "([\w-]+)"', (self.install / "embedded_tools/MODULE.bazel").read_text()
        ):
            if not (self.top / name).exists():
                self.write({f"../{name}/MODULE.bazel": f'module(name = "{name}")'})
            lines.append(f'local_path_override(module_name = "{name}", path = "../{name}")')
        self.write({"MODULE.bazel": "\n".join(lines), "../rules_java/toolchains/BUILD": "", "WORKSPACE.bzlmod": ""})
        self.options += ["--lockfile_mode=off", f"--registry={(self.top / 'no-registry').as_uri()}"]

    def bazel(self, command, *words, **options):
        prefix = toolchains.path("bazel")
        start = [
            prefix / "bin/bazel-real",
            f"--install_base={self.install}",
            f"--output_user_root={self.top / 'bazel'}",
        ]
        start += ["--nohome_rc", "--nosystem_rc", "--max_idle_secs=300", "--host_jvm_args=-XX:TieredStopAtLevel=1"]
        own = self.options if command in ("build", "run") else []
        # What was in force at init must not be needed again.
        env = {"JAVA_HOME": prefix / "lib/jvm", "SHIM_CACHE_DIR": None, "TMPDIR": None, **options.pop("env", {})}
        return self.run(*start, command, *own, *words, env=env, **options)

    def app(self, *words):
        """What the program prints, and the compiles that hit and that missed."""
        before = self.counters()
        printed = self.bazel("run", "--config=shim", *words, "//:app").stdout.strip()
        new = {name: count - before.get(name, 0) for name, count in self.counters().items()}
        return printed, new.get("hit", 0), sum(count for name, count in new.items() if name.startswith("miss."))


@contextlib.contextmanager
def workspace(top, **options):
    made = Workspace(top, **options)
    try:
        yield made
    finally:
        made.bazel("shutdown")


def test_a_sandboxed_build_uses_the_cache(tmp_path):
    with workspace(tmp_path) as project:
        project.run("shim", "bazel", "init")
        assert project.app() == ("1 2 3", 0, 4)
        project.bazel("clean")
        assert project.app() == ("1 2 3", 4, 0)


@pytest.mark.matrix
def test_a_sandboxed_build_follows_its_settings_and_its_toolkit(tmp_path):
    with workspace(tmp_path) as project:
        front = project.script("../toolkit/nvcc", f'exec {support.nvcc()} "$@"')
        project.run("shim", "bazel", "init", env={"SHIM_NVCC": front})
        assert project.app() == ("1 2 3", 0, 4)
        project.write({"shim.yaml": project.read("shim.yaml").replace(b"VALUE=2", b"VALUE=7")})
        assert project.app() == ("1 7 3", 3, 1)
        project.script("../toolkit/nvcc", f'exec {support.nvcc()} "$@" -DNEW')
        assert project.app()[1:] == (2, 2)
        shutil.rmtree(project.cache)
        assert project.app("-c", "dbg", "--features=compiler_param_file")[1:] == (0, 4)
        project.bazel("clean")
        assert project.app("-c", "dbg", "--features=compiler_param_file")[1:] == (4, 0)


@pytest.mark.matrix
def test_bzlmod_in_opt_from_a_fresh_clone_whose_cache_is_out_of_reach(tmp_path):
    with workspace(tmp_path, bzlmod=True) as project:
        project.run("shim", "bazel", "init")
        project.run("git", "init")
        project.run("git", "add", ".")
        project.run("git", "clean", "-fdX")
        for path in (tmp_path, BIN.parent, support.REPOSITORY):
            assert project.attempt("git", "grep", "-F", path).returncode == 1
        flags = ["--config=shim", "-c", "opt", "--copt=-nvcc_options=relaxed-constexpr", "--copt=--cuda-gpu-arch=sm_90"]
        done = project.bazel(
            "run", *flags, "--sandbox_add_mount_pair=/tmp", "//:app", env={"SHIM_CACHE_DIR": "/proc/none"}
        )
        assert done.stdout.strip() == "1 2 3" and "shim:" not in done.stderr


@pytest.mark.matrix
def test_a_workspaces_own_toolchain_calls_each_crosstool_wrapper(tmp_path):
    runtime = support.sycl_runtime()
    flags = ["--extra_toolchains=//crosstool", "--sandbox_add_mount_pair=/tmp"]
    with workspace(tmp_path, example="crosstool") as project:
        for kind, device_code in (("cuda", b"sm_80"), ("rocm", b"amdhsa--gfx906"), ("sycl", b"spir64")):
            wrapper = "crosstool/crosstool_wrapper_driver_is_not_gcc"
            project.run("shim", "crosstool", kind, "-o", wrapper, env={"SHIM_SYCL": support.icpx()})
            assert project.bazel("run", *flags, f"//:{kind}", env=runtime if kind == "sycl" else {}).stdout == "42\n"
            assert device_code in project.read(f"bazel-bin/{kind}")


TOOL = """load("@shim//:defs.bzl", "shim_binary")
shim_binary(name = "tool", data = ["rules.yaml", "bin/cc"], env = {"SHIM_CONFIG": "$(rlocationpath rules.yaml)"})
genrule(
    name = "text", outs = ["text.i"], srcs = ["a.c"], tools = [":tool"],
    cmd = "SHIM_CONFIG=__main__/own/rules.yaml $(location :tool) shim-cc -E -P $< -o $@",
)
"""


@pytest.mark.matrix
def test_runfiles_and_auto_configuration(tmp_path):
    with workspace(tmp_path) as project:
        rules = "toolchain: {host_compiler: __main__/own/bin/cc}\nrules: [{id: a, reason: b, add: [-DONE=rule]}]"
        project.write({"own/BUILD": TOOL, "own/rules.yaml": rules, "own/a.c": "ONE TWO"}).script(
            "own/bin/cc", 'exec gcc -DTWO=tool "$@"'
        )
        project.write({"plain/BUILD": 'cc_binary(name = "app", srcs = ["a.cc"], deps = ["//:by_flag"])'})
        project.write({"plain/a.cc": '#include "kernels.h"\nint main() { return fill_by_flag(nullptr) - 1; }'})
        project.write(
            {
                "BUILD.bazel": 'package(default_visibility = ["//visibility:public"])\n'
                + project.read("BUILD.bazel").decode().partition('"hip_library")')[2].partition("cuda_library(")[0]
            }
        )
        project.run("shim", "bazel", "init")
        project.bazel("build", "--config=shim", "//own:text")
        assert project.read("bazel-bin/own/text.i").strip() == b"rule tool"
        shown = json.loads(project.bazel("run", "--config=shim", "//own:tool", "--", "config", "--json").stdout)
        assert shown["settings"]["toolchain.host_compiler"]["value"].endswith("runfiles/__main__/own/bin/cc")
        project.bazel("run", "--sandbox_add_mount_pair=/tmp", "//plain:app", env={"CC": "shim-cc"})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_init_keeps_the_users_lines_and_is_safe_to_repeat(project, newline):
    own = {name: f"# mine{newline}last line".encode() for name in ("WORKSPACE", "MODULE.bazel", ".bazelrc")}
    project.write({**own, "deep/x": ""}).run("shim", "bazel", "init", cwd="deep")
    project.write({name: project.read(name) + b"# later" for name in own})
    first = {name: project.read(name) for name in own}
    project.run("shim", "bazel", "init")
    for name, text in own.items():
        assert project.read(name) == first[name] and first[name].startswith(text + newline.encode())
        assert first[name].count(b"\n") == first[name].count(newline.encode())


def test_init_outside_a_workspace_or_over_a_damaged_block(project):
    assert "no Bazel workspace" in project.fail("shim", "bazel", "init")
    assert "damaged" in project.write({"WORKSPACE": "# shim: end\n"}).fail("shim", "bazel", "init")


def test_newer_bazel_gets_its_rules_from_rules_cc():
    assert "rules_cc" not in str(bazel_repository.loads("7.7.1", bzlmod=False))
    assert '"@rules_cc//cc:defs.bzl"' in bazel_repository.loads("8.4.0", bzlmod=False)["load_library"]
    assert (
        '"@@rules_cc+//cc:defs.bzl", "cc_toolchain"' in bazel_repository.loads("9.0.0rc1", bzlmod=True)["load_config"]
    )

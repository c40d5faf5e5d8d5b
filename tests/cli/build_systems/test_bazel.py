"""The toolchain of `shim bazel init`, under linux-sandbox."""

import json
import shutil

import pytest

import support
from bazel_workspace import workspace
from crosstool_shim.cli.build_systems import bazel_flags, bazel_repository
from support import BIN


@pytest.mark.toolchains
@pytest.mark.parametrize("version", [7, pytest.param(8, marks=pytest.mark.matrix)])
def test_a_sandboxed_build_uses_the_cache(tmp_path, version):
    with workspace(tmp_path, version=version) as project:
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


def test_a_workspace_passes_on_each_variable_of_bazels_own_toolchain():
    template = (support.REPOSITORY / "crosstool/bazel/workspace/repository.bzl.in").read_text()
    assert [name for name in ("CC", *bazel_flags.VARIABLES) if f'"{name}",' not in template] == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('bazel_dep(name = "rules_cuda", version = "0.3.0")', "rules_cuda"),
        ("bazel_dep(\r\n  repo_name='cuda_rules',\r\n  name='rules_cuda',\r\n)", "cuda_rules"),
        ('# bazel_dep(name = "rules_cuda")', ""),
    ],
)
def test_init_sees_rules_cuda(project, monkeypatch, text, name):
    project.write({"MODULE.bazel": text}).run("shim", "bazel", "init")
    monkeypatch.chdir(project.path)
    assert bazel_repository.rules_cuda_name() == name
    assert (b"@shim//rules_cuda:toolchain" in project.read(".bazelrc")) == bool(name)

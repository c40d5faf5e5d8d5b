"""The shim in front of a workspace's own toolchain, and what it gains beside Bazel's own cache."""

import re
import shutil

import pytest

from bazel_workspace import workspace
from crosstool_shim.cli.build_systems import workspace as scanning

CONFIG = {7: "@bazel_tools//tools/cpp", 8: "@rules_cc//cc/private/toolchain"}
TOOLCHAIN = """load("%s:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
filegroup(name = "files", srcs = ["bin/cc_wrapper.sh", "@llvm//:clang"])
cc_toolchain_config(name = "config", cpu = "k8", compiler = "clang", toolchain_identifier = "own", host_system_name = "local",
    target_system_name = "local", target_libc = "local", abi_version = "local", abi_libc_version = "local",
    cxx_builtin_include_directories = ["/usr"], compile_flags = ["-DOWN=7", "-g"],
    tool_paths = dict({tool: "/usr/bin/" + tool for tool in "ar ld cpp nm objcopy objdump strip gcov dwp llvm-cov llvm-profdata c++filt".split(" ")}, gcc = "bin/cc_wrapper.sh"))
cc_toolchain(name = "cc", toolchain_config = ":config", all_files = ":files", compiler_files = ":files", dwp_files = ":files",
    linker_files = ":files", objcopy_files = ":files", strip_files = ":files")
toolchain(name = "own", toolchain = ":cc", toolchain_type = "@bazel_tools//tools/cpp:toolchain_type")
cc_binary(name = "app", srcs = ["a.cc"])
"""
MAIN = '#include <stdio.h>\n#ifndef RULED\n#define RULED 0\n#endif\nint main() { printf("%d", OWN + RULED); }\n'


def with_own_toolchain(project, version):
    """As toolchains_llvm lays it out: a script that starts the clang of another repository."""
    project.write({"BUILD": TOOLCHAIN % CONFIG[version], "a.cc": MAIN})
    project.write({"../llvm/BUILD": 'exports_files(["clang"])', "../llvm/WORKSPACE": "", "../llvm/MODULE.bazel": ""})
    (project.top / "llvm/clang").symlink_to(shutil.which("clang-15"))
    project.script("bin/cc_wrapper.sh", 'for clang in external/*llvm/clang; do "$clang" "$@" || exit; done')
    rule = 'local_repository = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")'
    marker = "WORKSPACE" if version == 7 else "MODULE.bazel"
    added = (
        f'\n{rule * (version > 7)}\nlocal_repository(name = "llvm", path = "../llvm")\nregister_toolchains("//:own")\n'
    )
    project.write({marker: project.read(marker).decode() + added})


@pytest.mark.toolchains
@pytest.mark.parametrize("version", [7, pytest.param(8, marks=pytest.mark.matrix)])
def test_the_workspaces_own_toolchain_stays(tmp_path, version):
    with workspace(tmp_path, example=None, version=version) as project:
        with_own_toolchain(project, version)
        project.bazel("build", "//:app")
        plain = project.read("bazel-bin/_objs/app/a.pic.o"), project.read("bazel-bin/app")
        assert "own C++ toolchain (//:own)" in project.printed("shim", "bazel", "init")
        assert project.app() == ("7", 0, 1)
        assert (project.read("bazel-bin/_objs/app/a.pic.o"), project.read("bazel-bin/app")) == plain
        project.bazel("clean")
        assert project.app() == ("7", 1, 0)
        project.write({"shim.yaml": "rules: [{id: a, reason: b, add: [-DRULED=1]}]"}).run("shim", "bazel", "init")
        assert project.app() == ("8", 0, 1)
        # With a cache of Bazel's own, the shim has nothing to add to plain C++.
        project.write({"shim.yaml": "", ".bazelrc": f"build --disk_cache={tmp_path}/disk\n"}).run(
            "shim", "bazel", "init"
        )
        assert project.app() == ("7", 0, 0)


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("MODULE.bazel", 'register_toolchains("@llvm_toolchain//:all")', "@llvm_toolchain//:all"),
        (
            "MODULE.bazel",
            'register_toolchains(\r\n  "@go_sdk//:all",\r\n  "@zig_sdk//toolchain:linux",\r\n)',
            "@zig_sdk//toolchain:linux",
        ),
        ("MODULE.bazel", 'register_toolchains("@rust_toolchains//:all", "@local_config_cc_toolchains//:all")', ""),
        ("MODULE.bazel", '# register_toolchains("@llvm_toolchain//:all")', ""),
        ("WORKSPACE", "llvm_register_toolchains()", "llvm_register_toolchains"),
        (".bazelrc", "build --extra_toolchains=//tools/mine:all", "//tools/mine:all"),
        (".bazelrc", "build --extra_toolchains=//tools/python:all", ""),
    ],
)
def test_which_workspaces_have_a_toolchain(project, monkeypatch, name, text, found):
    monkeypatch.chdir(project.write({name: text, "tools/mine/BUILD.bazel": "cc_toolchain(name = 'a')"}).path)
    assert scanning.own_toolchain() == found


BUILD = """load("@shim//:defs.bzl", "cc_binary", "cuda_library")

cuda_library(name = "k", srcs = ["k.cu"], hdrs = ["k.h"], copts = select({"@shim//cuda:sm_90": ["-DHOPPER=1"], "//conditions:default": ["-DHOPPER=0"]}))

cc_binary(name = "app", srcs = ["main.cc"], deps = [":k"])
"""
FILES = {
    "BUILD": BUILD,
    "k.h": "int arch();\n",
    "k.cu": '#include "k.h"\n__global__ void k(int *p) { *p = 1; }\nint arch() { return __CUDA_ARCH_LIST__ + HOPPER; }\n',
    "main.cc": '#include <cstdio>\nint arch();\nint main() { printf("%d", arch()); }\n',
}
SETTINGS = "reuse_kernels: on\ntoolchain: {hipcc: off, cuda_archs: [%d]}"


@pytest.mark.toolchains
def test_other_architectures_rerun_only_the_cuda_actions(tmp_path):
    with workspace(tmp_path, example=None) as project:
        project.write({**FILES, "shim.yaml": SETTINGS % 80}).run("shim", "bazel", "init")
        assert project.app() == ("800", 0, 2)
        assert project.write({"shim.yaml": SETTINGS % 86}).app() == ("860", 0, 1)
        assert project.app("--@shim//cuda:archs=90") == ("901", 0, 1)
        project.write({"k.h": "int arch();\nint other();\n"})
        assert project.app() == ("860", 0, 1) and project.counters()["stage.kernels_reused"] == 1

        # A target that Bazel can't tell from C++ is refused, until each action depends on the setting again.
        project.write(
            {"BUILD": BUILD + '\ncc_binary(name = "b", srcs = ["b.cc"], copts = ["-x cuda"])', "b.cc": "int main() {}"}
        )
        assert "Run `shim bazel init` again" in project.try_bazel("build", "--config=shim", "//:b").stderr
        project.run("shim", "bazel", "init")
        project.bazel("build", "--config=shim", "//:b")


def test_a_check_of_a_header_hits(project):
    words = ["shim-cc", "-MD", "-MF", "h.d", "-xc++-header", "-fsyntax-only", "-c", "h.h", "-o", "h.h.processed"]
    outcomes = []
    for text in ("int a;", "int a;", "int a;", "int b;"):
        project.write({"h.h": text}).run(*words)
        outcomes.append(project.last("h.h.processed").outcome)
        assert re.match(rb"h.h.processed: h.h", project.read("h.d"))
        (project / "h.h.processed").unlink()
    assert outcomes == ["miss", "hit", "hit", "miss"] and project.write({"h.h": "?"}).attempt(*words).returncode


@pytest.mark.parametrize("name", ["clang", "hipcc_wrapper", "icpx_wrapper"])
def test_each_wrapper_of_rules_ml_toolchain_gets_the_shim(project, name):
    folder = "cc/impls/linux/wrappers"
    project.write(
        {f"../ml/{folder}/BUILD": f'filegroup(srcs = ["nvcc_wrapper", "{name}",])', "WORKSPACE": "", "a.c": "int a;"}
    )
    for each in ("nvcc_wrapper", name):
        project.script(f"../ml/{folder}/{each}", "$GCC_PATH $@")
    project.run("shim", "bazel", "init", "--ml-toolchain", "../ml")
    for _ in range(2):
        project.run(
            f"tools/shim/local.rules_ml_toolchain/{folder}/{name}", "-c", "a.c", env={"GCC_PATH": "/usr/bin/gcc"}
        )
    assert project.counters()["hit"] == 1

"""HIP under clang's new offload driver, and ROCm 7 in other places. test_releases.py runs these."""

import glob
import os

import pytest

import support
from crosstool_shim.util import bundles

NEWEST = max(glob.glob("/usr/bin/clang++-[0-9][0-9]"), default="clang++")
#: Debian has device libraries only for hipcc's own clang.
COMPILERS = [["hipcc", "--offload-new-driver"], *([name, "-nogpulib", "-nogpuinc"] for name in ("clang++-23", NEWEST))]
SOURCE = """#ifdef __gfx908__
#include "one.h"
#endif
#warning look
struct dim3; static __attribute__((device, noinline)) float twice(float x) { return 2 * x; }
__attribute__((device, used)) float apply(float x) { return twice(x); }
__attribute__((device)) int value = 41;
"""
each_compiler = pytest.mark.parametrize("compiler", COMPILERS, ids=lambda words: os.path.basename(words[0]))


def command(compiler, archs, *flags):
    return [*compiler, *(f"--offload-arch={arch}" for arch in archs), "-O2", *flags, "-c", "a.hip", "-o", "a.o"]


@each_compiler
@pytest.mark.parametrize("flags", [[], ["-g", "--offload-compress", "-Wl,-z,now"], ["-fgpu-rdc"]], ids=str)
def test_the_stages_make_the_drivers_object_and_messages(project, compiler, flags):
    words = command(compiler, ["gfx906", "gfx90a:xnack+"], *flags)
    done = project.write({"a.hip": SOURCE}).run("shim", *words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    assert done.stderr == project.run(*words).stderr


@each_compiler
def test_code_is_generated_only_for_a_new_architecture(project, compiler):
    project.write({"a.hip": SOURCE, "one.h": ""}).run("shim", *command(compiler, ["gfx906"]))
    project.run("shim", "stats", "--zero")
    project.run("shim", *command(compiler, ["gfx906", "gfx908"]))
    assert (project.counters()["stage.reused"], project.counters()["stage.ran"]) == (2, 2)
    reused = project.read("a.o")
    project.run("shim", *command(compiler, ["gfx906", "gfx908"]), env={"SHIM_RECACHE": 1})
    assert project.read("a.o") == reused


@each_compiler
@pytest.mark.parametrize(
    ("flags", "env"), [(["-MD"], {}), (["-MD"], {"SHIM_NO_CACHE": 1}), (["-M", "-MF", "a.d"], {})], ids=str
)
def test_a_depfile_lists_what_only_a_device_pass_reads(project, compiler, flags, env):
    words = command(compiler, ["gfx906", "gfx908"], *flags)
    project.write({"a.hip": SOURCE, "one.h": ""}).run("shim", *(words[:-2] if "-M" in flags else words), env=env)
    assert b"one.h" in project.read("a.d")


@each_compiler
@pytest.mark.parametrize(("size", "second"), [("1", "hit"), ("sizeof __FILE__", "miss")])
def test_a_path_that_only_a_device_pass_uses_ties_the_object(tmp_path, compiler, size, second):
    text = f"__attribute__((device)) int always;\n#if 0\n__FILE__\n#endif\n#ifdef __gfx908__\n__attribute__((device)) int size = {size};\n#endif\n"
    for name, outcome in (("a", "miss"), ("longer", second)):
        project = support.Project(tmp_path, name).write({"shim.yaml": "project: one", "a.hip": text})
        *words, _, _, _ = command(compiler, ["gfx906", "gfx908"], "--offload-compress")
        assert project.build(*words, project / "a.hip", "-o", "a.o") == outcome, project.last("a.o")
        assert b"gfx908" in bundles.unpacked(served := project.read("a.o"))
        project.build(*words, project / "a.hip", "-o", "a.o", env={"SHIM_RECACHE": 1})
        assert project.read("a.o") == served


@each_compiler
def test_relocatable_bitcode_names_its_source_and_so_keeps_to_its_checkout(tmp_path, compiler):
    for name in ("a", "longer"):
        project = support.Project(tmp_path, name).write({"shim.yaml": "project: one", "a.hip": SOURCE})
        *words, _, _, _ = command(compiler, ["gfx906"], "-fgpu-rdc")
        assert project.build(*words, project / "a.hip", "-o", "a.o") == "miss"


@each_compiler
@pytest.mark.parametrize("front", [["shim-c++"], ["shim", "g++"]], ids=" ".join)
@pytest.mark.parametrize("inputs", ["-shared a.o b.o", "main.cpp a.o -L. -lb", "-shared both.o"])
def test_a_link_keeps_relocatable_kernels(project, compiler, front, inputs):
    device = "__attribute__((device))"
    sources = {
        "a.hip": f"{device} int other(); {device} __attribute__((used)) int f() {{ return other(); }} int host(); int main() {{ return host(); }}"
    }
    sources["b.hip"] = f"{device} int value = 41; {device} int other() {{ return value; }} int host() {{ return 0; }}"
    project.write({**sources, "main.cpp": ""}).env["SHIM_HIPCC"] = compiler[0]
    project.run(*compiler, "--offload-arch=gfx906", "-fgpu-rdc", "-fPIC", "-c", *sources)
    project.run("ar", "rc", "libb.a", "b.o")
    project.run("ld", "-r", "a.o", "b.o", "-o", "both.o")
    project.run(*front, *inputs.split(), "-o", "linked")
    assert ".hip_fatbin" in project.printed("readelf", "-SW", "linked")
    assert "libamdhip64" in project.printed("readelf", "-d", "linked")


@each_compiler
def test_one_command_compiles_and_links_them(project, compiler):
    project.write({"a.hip": SOURCE, "main.cpp": "int main() {}"}).env["SHIM_HIPCC"] = compiler[0]
    project.run("shim-c++", *compiler[1:], "--offload-arch=gfx906", "-fgpu-rdc", "a.hip", "main.cpp")
    assert ".hip_fatbin" in project.printed("readelf", "-SW", "a.out")


@each_compiler
def test_a_link_that_keeps_them_already_is_left_alone(project, compiler):
    project.write({"a.hip": SOURCE}).run(*command(compiler, ["gfx906"], "-fgpu-rdc", "-fPIC"))
    assert project.fired(*compiler, "-fgpu-rdc", "--hip-link", "-shared", "a.o") == set()


def test_kernels_of_both_drivers_in_one_link_are_refused(project):
    for name, flag in (("old.o", "--no-offload-new-driver"), ("new.o", "--offload-new-driver")):
        project.write({"a.hip": SOURCE}).run(*command(["hipcc", flag], ["gfx906"], "-fgpu-rdc", "-fPIC")[:-1], name)
    assert "both of clang's offload drivers" in project.fail("shim-c++", "-shared", "old.o", "new.o")


@pytest.mark.parametrize("root", ["opt/rocm", "opt/rocm/core-7.14"])
def test_hip_with_amdclang_alone_links_its_own_runtime(project, root):
    """Debian's ROCm 7, in AMD's layout."""
    (project / root / "lib/llvm/bin").mkdir(parents=True)
    clang = project.printed("sh", "-c", "hipcc --version | sed -n 's/InstalledDir: //p'") + "/clang++"
    (runtime,) = glob.glob("/usr/lib/*/libamdhip64.so")
    links = {"lib/llvm/bin/amdclang++": clang, "include": "/usr/include", "lib/libamdhip64.so": runtime}
    for name, target in links.items():
        (project / root / name).symlink_to(target)
    project.write({"a.hip": support.HIP_KERNEL, "b.c": "int b;"}).env["SHIM_HIPCC"] = project / root
    assert [project.build("shim-c++", "--offload-arch=gfx906", "-c", "a.hip", "-o", "a.o") for _ in range(2)] == [
        "miss",
        "hit",
    ]
    project.run("shim-cc", "-c", "b.c")
    project.run("shim-c++", "a.o", "b.o")
    assert f"{root}/lib" in project.printed("readelf", "-d", "a.out")
    assert project.printed("./a.out") == "ok"

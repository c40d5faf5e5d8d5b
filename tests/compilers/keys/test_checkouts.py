"""A second checkout hits, and never gets the first one's paths."""

import pytest

import support
from support import COMPILERS, GCC, HIPCC, ICPX, NVCC, Project

PLAIN = '#include "value.h"\n#warning look\nint value() { return VALUE; }\n'
WITH_FILE = PLAIN + "const char *name() { return __FILE__; }\n"


def checkouts(tmp_path, compiler, text, marker=".git/HEAD", settings=None):
    files = {f"src/{compiler.source}": text, "inc/value.h": "#define VALUE 1\n", "build/x": "", marker: ""}
    pair = [Project(tmp_path, name).write({**files, **(settings or {})}) for name in ("first", "the-second")]
    for each in pair if compiler is HIPCC else ():
        each.env["SHIM_PROJECT"] = "one"  # Under a newer clang, every HIP object exports its id.
    return pair


def build(project, compiler, *flags, cwd="build"):
    """As CMake would."""
    command = compiler.command(
        f"-I{project / 'inc'}", "-MD", "-MF", "main.d", *flags, source=project / "src" / compiler.source
    )
    done = project.run("shim", *command, cwd=cwd)
    return project.last(f"{cwd}/main.o").outcome, done.stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_second_checkout_hits_with_its_own_paths(tmp_path, compiler):
    first, second = checkouts(tmp_path, compiler, PLAIN)
    assert build(first, compiler)[0] == "miss"
    outcome, warnings = build(second, compiler)
    assert outcome == "hit", second.last("build/main.o")
    assert str(second / "src") in warnings and str(first.path) not in warnings
    assert bytes(second / "inc/value.h") in second.read("build/main.d")
    assert bytes(first.path) not in second.read("build/main.d") + second.read("build/main.o")
    second.write({"inc/value.h": "#define VALUE 2\n"})
    assert build(second, compiler)[0] == "miss"


@pytest.mark.parametrize("marker", [".git", "shim.yaml", "MODULE.bazel", "no-marker"])
def test_each_kind_of_root_and_none(tmp_path, marker):
    first, second = checkouts(tmp_path, GCC, PLAIN, marker)
    assert [build(each, GCC)[0] for each in (first, second)] == ["miss", "hit"]


def test_build_folders_outside_the_root(tmp_path):
    pair = checkouts(tmp_path, GCC, PLAIN)
    for each in pair:
        each.write({f"../{each.path.name}-build/x": ""})
    assert [build(each, GCC, cwd=f"../{each.path.name}-build")[0] for each in pair] == ["miss", "hit"]


@pytest.mark.parametrize(
    ("compiler", "text", "flags"),
    [
        *((compiler, WITH_FILE, []) for compiler in COMPILERS),
        *((compiler, PLAIN, ["-g"]) for compiler in COMPILERS),
        (GCC, PLAIN, ["-g", "-gz"]),
        (GCC, PLAIN, ["--coverage"]),
        (GCC, PLAIN + "char second() { return __builtin_FILE()[20]; }", ["-O2"]),
        (NVCC, support.KERNEL, ["-lineinfo"]),
        (NVCC, support.KERNEL, ["-G"]),
    ],
)
def test_an_object_with_a_path_is_not_shared(tmp_path, compiler, text, flags):
    first, second = checkouts(tmp_path, compiler, text)
    assert [build(each, compiler, *flags)[0] for each in (first, second, first)] == ["miss", "miss", "hit"]
    assert bytes(first.path) not in second.read("build/main.o")


def test_debug_information_with_relative_paths_is_not_shared(tmp_path):
    for each in checkouts(tmp_path, GCC, PLAIN):
        assert each.build(*GCC.command("-g", "-Iinc", source="src/main.cpp")) == "miss"


def test_a_path_in_a_macro_is_part_of_the_program(tmp_path):
    for each in checkouts(tmp_path, GCC, "int length = sizeof(DATA);"):
        assert build(each, GCC, f'-DDATA="{each.path}/data"')[0] == "miss"


def test_a_header_that_both_include_from_the_first_checkout(tmp_path):
    first, second = checkouts(tmp_path, GCC, f'#include "{tmp_path}/first/inc/value.h"\nint value = VALUE;\n')
    build(first, GCC)
    first.write({"inc/value.h": "#define VALUE 2\n"})
    assert build(second, GCC)[0] == "miss"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_mapping_paths_shares_debug_builds(tmp_path, compiler):
    first, second = checkouts(tmp_path, compiler, WITH_FILE, settings={"shim.yaml": "cache: {map_paths: true}"})
    flags = ["-g"] * (compiler is not ICPX)  # It always copies its command line into debug information.
    assert [build(each, compiler, *flags)[0] for each in (first, second)] == ["miss", "hit"], second.last(
        "build/main.o"
    )
    assert bytes(first.path) not in second.read("build/main.o")
    assert f"src/{compiler.source}".encode() in second.read("build/main.o")


@pytest.mark.toolchains
@pytest.mark.parametrize("marker", [".git", "no-marker"])
@pytest.mark.parametrize(("compiler", "flag"), [(NVCC, "-rdc=true"), (HIPCC, "-fgpu-rdc")])
def test_identical_relocatable_sources_link_together(project, compiler, flag, marker):
    header = "#include <hip/hip_runtime.h>\n" if compiler is HIPCC else ""
    text = (
        header
        + 'static __global__ void k() {}\nstatic struct Run { Run() { if (getenv("GO")) k<<<1, 1>>>(); } } run;\n'
    )
    project.write({f"x/{compiler.source}": text, f"y/{compiler.source}": text, "main.cpp": "int main() {}", marker: ""})
    # Newer hipcc makes its id from the command's own words, so these must differ for the plain compiler too.
    sources = {each: project / each / compiler.source if compiler is HIPCC else None for each in "xy"}
    outcomes = [project.build(*compiler.command(flag, source=sources[each]), cwd=each) for each in "xyxy"]
    assert outcomes == ["miss", "miss", "hit", "hit"]
    project.run("shim-c++", "main.cpp", "x/main.o", "y/main.o", "-o", "app")


@pytest.mark.toolchains
def test_relocatable_code_is_shared_between_checkouts_of_a_named_project(tmp_path):
    pair = checkouts(tmp_path, NVCC, support.KERNEL, settings={"shim.yaml": "project: one"})
    assert [build(each, NVCC, "-rdc=true")[0] for each in pair] == ["miss", "hit"]


@pytest.mark.toolchains
@pytest.mark.parametrize("marker", [".git", "no-marker"])
def test_identical_files_with_only_anonymous_kernels_link_together(project, marker):
    text = 'namespace { __global__ void k() {}\nstruct Run { Run() { if (getenv("GO")) k<<<1, 1>>>(); } } run; }\n'
    project.write({"x/main.cu": text, "y/main.cu": text, "main.cpp": "int main() {}", marker: ""})
    assert [project.build(*NVCC.command(), cwd=each) for each in "xyx"] == ["miss", "miss", "hit"]
    project.run("shim-c++", "main.cpp", "x/main.o", "y/main.o")

"""The commands of real builds that are not one source to one object."""

import json
import os
import re

import pytest

import support
from markers import NEW, OLD, SHOW
from support import CLANG, COMPILERS, GCC, HIPCC, ICPX, NVCC, Project

USES = '#include "value.h"\n' + SHOW


def hits(project):
    return project.counters().get("hit", 0)


def checkouts(tmp_path, files):
    return [Project(tmp_path, name).write({".git": "", **files}) for name in ("one", "second")]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_source_of_a_compile_and_link_is_cached(project, compiler):
    other = "other" + compiler.suffix
    project.write({compiler.source: "int v(); int main() { return v(); }", other: "int v() { return 1; }"})
    command = [
        "shim",
        compiler.path,
        *compiler.flags,
        "-Werror=all-warnings" if compiler == NVCC else "-Werror",
        "-Iinc",
        compiler.source,
        other,
        "-lm",
        "-o",
        "app",
    ]
    assert project.run(*command).stderr == ""
    project.write({other: "int v() { return 2; }"}).run(*command)
    assert hits(project) == 1
    assert project.attempt("./app", env=support.sycl_runtime() if compiler == ICPX else {}).returncode == 2
    assert f"app({compiler.source}) came from the cache" in project.printed("shim", "why", "app")


def test_a_compile_and_link_gives_the_plain_program_and_depfile(project):
    project.write({"a.c": "int b(void); int main(void) { return b(); }", "b.c": "int b(void) { return 0; }"})
    words = ["gcc", "-g", "-MMD", "a.c", "b.c", "-o", "app"]
    project.run(*words)
    plain = {path.name: path.read_bytes() for path in project.path.glob("app*")}
    for path in project.path.glob("app*"):
        path.unlink()
    project.run("shim", *words)
    assert {path.name: path.read_bytes() for path in project.path.glob("app*")} == plain


@pytest.mark.toolchains
def test_relocatable_code_in_a_compile_and_link_is_cached(project):
    caller = "__device__ int v(); __global__ void k(int *p) { *p = v(); } int main() {}"
    project.write({"a.cu": caller, "b.cu": "__device__ int v() { return 1; }"})
    for _ in range(2):
        project.run("shim", "nvcc", "-rdc=true", "-arch=sm_80", "a.cu", "b.cu", "-o", "app")
    assert hits(project) == 2


@pytest.mark.parametrize(("compiler", "goes_on"), [(GCC, True), (NVCC, False)])
def test_several_sources_are_cached_and_fail_as_the_plain_compiler_does(project, compiler, goes_on):
    names = [f"{name}{compiler.suffix}" for name in "abc"]
    project.write(dict(zip(names, ["int a;", "#error no", "int c;"], strict=True)))
    for _ in range(2):
        assert project.attempt("shim", compiler.path, "-c", *names).returncode == 1
    assert (project / "c.o").exists() == goes_on
    assert hits(project) == (2 if goes_on else 1)


@pytest.mark.parametrize("compiler", [GCC, CLANG, NVCC, HIPCC])
@pytest.mark.parametrize(
    "flags", [["-MM"], ["-M", "-MT", "a b.o", "-MF", "list.d"], ["-MM", "-g", "-o", "list.d"]], ids=" ".join
)
def test_a_listing_of_dependencies_is_cached(tmp_path, compiler, flags):
    first, second = (
        Project(tmp_path, name).write({".git": "", compiler.source: USES, "inc/value.h": OLD})
        for name in ("a", "longer")
    )

    def listed(project, **env):
        printed = project.run(
            "shim", compiler.path, *compiler.flags, *flags, f"-I{project / 'inc'}", project / compiler.source, env=env
        )
        return project.read("list.d").decode() if "list.d" in flags else printed.stdout

    listed(first)
    for _ in range(3):
        assert listed(second) == listed(second, SHIM_NO_CACHE=1)
    assert hits(second) == 3
    assert "inc/value.h" not in listed(second.write({"value.h": NEW}))


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_a_precompiled_header_and_its_users_hit_after_a_clean(project, compiler):
    project.write({"pch.h": '#include <cstdio>\n#include "value.h"\n', "value.h": OLD, "main.cpp": SHOW})

    def build():
        for path in project.path.glob("*.gch"):
            path.unlink()
        made = project.build(compiler.path, "-x", "c++-header", "pch.h", "-o", "pch.h.gch")
        return made, project.build(*compiler.command("-Winvalid-pch", "-Werror", "-include", "pch.h"))

    assert [build(), build()] == [("miss", "miss"), ("hit", "hit")]
    os.utime(project / "value.h", (1, 1))
    assert build()[0] == ("miss" if compiler == CLANG else "hit")
    project.write({"value.h": NEW})
    assert build() == ("miss", "miss")
    assert b"marker-new" in project.read("main.o")


def test_a_header_with_no_output_named_is_cached_beside_itself(project):
    project.write({"inc/pch.h": "int f();"})
    for _ in range(2):
        project.run("shim", "g++", "inc/pch.h")
    assert project.last("inc/pch.h.gch").outcome == "hit"


def test_files_under_a_module_mapper_are_cached_unless_they_make_a_module(project):
    flags = ["-std=c++20", "-MD", "-fmodules-ts", "-fmodule-mapper=map"]
    project.write(
        {"map": "$root .\nm m.gcm\n", "main.cpp": "import m;\nint main() { return value; }", "plain.cpp": "int a;"}
    )
    for value in (1, 2):
        project.write({"m.cpp": f"export module m;\nexport inline constexpr int value = {value};"})
        assert project.build(*GCC.command(*flags, source="m.cpp", output="m.o")) == "uncached"
        assert [project.build(*GCC.command(*flags)) for _ in range(2)] == ["miss", "hit"]
        project.run("g++", "main.o", "m.o")
        assert project.attempt("./a.out").returncode == value
    assert [project.build(*GCC.command(*flags, source="plain.cpp")) for _ in range(2)] == ["miss", "hit"]


@pytest.mark.matrix
def test_cmakes_scan_for_modules_and_the_compile_after_it_hit(project):
    lists = "cmake_minimum_required(VERSION 3.28)\nproject(p CXX)\nset(CMAKE_CXX_STANDARD 20)\nadd_library(a a.cpp)\n"
    cmake = support.toolchains.path("build-systems") / "bin/cmake"
    project.write({"CMakeLists.txt": lists, "a.cpp": "#include <vector>\nint a;"})
    project.run(cmake, "-Bbuild", "-GNinja", f"-DCMAKE_CXX_COMPILER={support.gcc('14.3')}")
    for _ in range(2):
        project.run("shim", "run", "--", cmake, "--build", "build", "--clean-first")
    assert hits(project) == 2
    assert "no work to do" in project.printed("ninja", "-Cbuild")


@pytest.mark.parametrize("compiler", [GCC, NVCC])
def test_what_incbin_takes_in_is_a_dependency(tmp_path, compiler):
    text = 'asm(".section .rodata\\n.incbin \\"data.bin\\"\\n.text");\n'
    pair = checkouts(tmp_path, {compiler.source: text, "data.bin": "marker-old"})
    assert [each.build(*compiler.command()) for each in pair] == ["miss", "hit"]
    pair[1].write({"data.bin": "marker-new"}).build(*compiler.command())
    assert b"marker-new" in pair[1].read("main.o")


@pytest.mark.parametrize(
    ("text", "mapped", "second"),
    [(USES, 0, "hit"), ("auto a = __FILE__;", 0, "miss"), ("auto a = __FILE__;", 1, "hit")],
)
@pytest.mark.parametrize("compiler", [GCC, NVCC])
def test_a_unity_source_moves_with_its_checkout(tmp_path, compiler, text, mapped, second):
    pair = checkouts(tmp_path, {"a.cpp": text, "value.h": OLD})
    for each in pair:
        each.write({compiler.source: f'/* generated */\n#include "{each / "a.cpp"}"\n'})
    assert [each.build(*compiler.command(), env={"SHIM_MAP_PATHS": mapped}) for each in pair] == ["miss", second]
    assert "Since then" not in pair[1].printed("shim", "why", "main.o")


def test_a_file_that_includes_from_the_first_checkout_does_not_move(tmp_path):
    first, second = checkouts(tmp_path, {"value.h": OLD, "main.cpp": f'#include "../common.h"\n{SHOW}'})
    first.write({"../common.h": f'#include "{first / "value.h"}"\n'}).build(*GCC.command())
    first.write({"value.h": NEW})
    second.build(*GCC.command())
    assert b"marker-new" in second.read("main.o")


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["plain", "debug"])
def test_a_shared_lto_object_links_to_the_same_program(tmp_path, flags):
    first, second = checkouts(
        tmp_path,
        {"main.cpp": "static int f(int n) { return n; }\nint main(int n, char **) { return f(n); }", "b/x": ""},
    )
    programs = []
    for each, env, outcome in ((first, {}, "miss"), (second, {}, "hit"), (second, {"SHIM_RECACHE": 1}, "miss")):
        command = GCC.command("-O2", "-flto", "-frandom-seed=1", *flags, source=each / "main.cpp")
        assert each.build(*command, cwd="b", env={"SHIM_MAP_PATHS": 1, **env}) == outcome
        each.run("g++", "-flto", *flags, "main.o", cwd="b")
        programs.append(each.read("b/a.out"))
    assert programs[1] == programs[2]


@pytest.mark.parametrize(
    ("compiler", "flags", "text", "is_avoidable"),
    [
        (GCC, ["-g"], "int a;", True),
        (GCC, [], "auto a = __FILE__;", True),
        (GCC, ["-flto"], "int a;", True),
        (GCC, ["--coverage"], "int a;", False),
        (GCC, ['-DDATA="{root}/data"'], "auto a = DATA;", False),
        (NVCC, ["-lineinfo"], "__global__ void k(int *p) { *p = 1; }", True),
    ],
)
def test_a_path_is_named_as_the_cause_and_mapping_is_offered_only_where_it_helps(
    tmp_path, compiler, flags, text, is_avoidable
):
    pair = [Project(tmp_path, name).write({".git": "", compiler.source: text}) for name in "ab"]

    def build(**env):
        commands = [
            compiler.command(*(flag.format(root=each.path) for flag in flags), source=each / compiler.source)
            for each in pair
        ]
        return [each.build(*command, env=env) for each, command in zip(pair, commands, strict=True)]

    build()
    stats, report = (json.loads(pair[1].printed("shim", command, "--json")) for command in ("stats", "report"))
    assert stats["miss_reasons"] == {"first_build": 1, "path": 1}
    assert [each["setting"] for each in stats["avoidable"]] == (["cache.map_paths"] if is_avoidable else [])
    assert len(report["avoidable"]) == len(stats["avoidable"])
    assert ("cache.map_paths" in pair[1].printed("shim", "why", "main.o")) == is_avoidable
    assert build(SHIM_MAP_PATHS=1) == ["miss", "hit" if is_avoidable else "miss"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_source_date_epoch_matters_only_where_a_date_is_made(project, compiler):
    project.write({compiler.source: "int a;"})
    assert [project.build(*compiler.command(), env={"SOURCE_DATE_EPOCH": each}) for each in (1, 2)] == ["miss", "hit"]
    project.write({compiler.source: "char a[] = __DATE__;"})
    for seconds in (0, 40_000_000):
        project.run("shim", *compiler.command(output="plain.o"), env={"SOURCE_DATE_EPOCH": seconds, "SHIM_NO_CACHE": 1})
        project.build(*compiler.command(), env={"SOURCE_DATE_EPOCH": seconds})
        assert re.search(rb"[A-Z][a-z]{2} [ \d]\d \d{4}\0", project.read("plain.o"))[0] in project.read("main.o")


@pytest.mark.toolchains
@pytest.mark.parametrize(("is_absolute", "second"), [(False, "hit"), (True, "miss")])
def test_clangs_own_name_for_the_working_folder_shares_debug_information(tmp_path, is_absolute, second):
    pair = checkouts(tmp_path, {"main.cpp": "int a;"})
    flags = ["-g", "-gz", "-fdebug-compilation-dir=."]
    commands = [CLANG.command(*flags, source=each / "main.cpp" if is_absolute else None) for each in pair]
    assert [each.build(*command) for each, command in zip(pair, commands, strict=True)] == ["miss", second]


@pytest.mark.toolchains
def test_behind_ccbin_the_shim_says_that_it_cannot_help(project):
    project.write({"main.cu": support.KERNEL}).run(
        "nvcc", "-ccbin", support.BIN / "shim-c++", "-c", "main.cu", "-o", "main.o"
    )
    assert "Put it in front of nvcc" in project.printed("shim", "why", "main.o")
    assert json.loads(project.printed("shim", "stats", "--json"))["misses"] == 0


def test_a_configure_probe_keeps_its_rules_and_is_not_cached(project):
    project.write({"conftest.c": "int a = MARK;", "shim.yaml": "rules: [{id: mark, reason: A test., add: [-DMARK=7]}]"})
    assert project.build("gcc", "-c", "conftest.c", "-o", "conftest.o") == "uncached"


@pytest.mark.toolchains
def test_sycl_passes_are_stages(project):
    text = '#ifdef __SYCL_DEVICE_ONLY__\n#include "device.h"\n#else\n#include "value.h"\n' + SHOW + "\n#endif\n"
    project.write({"main.cpp": text, "device.h": "", "value.h": OLD})
    command = ICPX.command("-MD", "-fsycl-targets=spir64,spir64_x86_64")
    project.build(*command, env={"SHIM_STAGES": "check"})
    project.write({"value.h": NEW}).build(*command)
    project.write({"device.h": "// edited"}).build(*command)
    stages = {name: count for name, count in project.counters().items() if name.startswith(("stage.", "unsplit."))}
    assert stages == {"stage.checked": 1, "stage.ran": 6, "stage.reused": 3}
    assert b"marker-new" in project.read("main.o")
    assert {b"device.h", b"value.h"} <= set(project.read("main.d").split())

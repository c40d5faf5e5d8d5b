"""A project's own rules: each condition and each action."""

import json

import pytest

from support import HIP_KERNEL, KERNEL

CUDA = ["nvcc", "-arch=sm_80", "-O2", "-c", "kernels/deep/a.cu"]


def with_rule(project, body, **more):
    lines = ["rules:", "  - id: mine", "    reason: Because.", *(f"    {line}" for line in body.splitlines())]
    return project.write({"shim.yaml": "\n".join([*lines, *(f"{key}: {value}" for key, value in more.items())])})


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("compiler: [gcc, nvcc]", "compiler: gcc"),
        ("language: cuda", "language: c++"),
        ("phase: compile", "phase: link"),
        ('version: ">=12, <99"', 'version: "<12"'),
        ('host: gcc, host_version: "9-99"', "host_version: 4.8"),
        ('libc: ">=2.17"', 'libc: "<2.17"'),
        ("arch: 8.0", "arch: [sm_90, 'gfx*']"),
        ('source: "kernels/**"', 'source: "kernels/*.cu"'),
        ('source: "*.cu"', 'source: "deep/**"'),
        ("flags: [--optimize=2, -arch]", "flags: [-O2, -g]"),
        ("any_flag: [-g, -O*]", "no_flag: [-O*]"),
        ("env: {LANG: 'C.*'}", "env: {LANG: }"),
    ],
)
def test_a_condition(project, holds, fails):
    assert "-DX" in with_rule(project, f"add: [-DX]\nwhen: {{{holds}}}").argv(*CUDA)
    (answer,) = with_rule(project, f"add: [-DX]\nwhen: {{{fails}}}").explain("--rule", "mine", *CUDA)["rules"]
    assert not answer["fired"] and answer["why_not"][0].startswith(fails.partition(":")[0])


@pytest.mark.parametrize(
    ("action", "given", "expected"),
    [
        ("add: [-include, a.h]", "-O2", "-O2 -c a.c -include a.h"),
        ("prepend: [-O1]", "-O2", "-O1 -O2 -c a.c"),
        ("remove: [-W*, -isystem /x]", "-Wall -isystem /x -isystem/y -Wextra", "-isystem/y -c a.c"),
        ("remove: [-DA=*]", "-D A=1 -DAB=1", "-DAB=1 -c a.c"),
        ("replace: {-I/old/*: '-I/new/${1}'}", "-I /old/x -I/other", "-I/new/x -I/other -c a.c"),
        ("replace: {'re:-O([23])': [-O1, '-DWAS=${1}']}", "-O3 -g", "-O1 -DWAS=3 -g -c a.c"),
        ("keep_last: [-march=*]", "-march=a -g -march=b", "-g -march=b -c a.c"),
    ],
)
def test_an_action(project, action, given, expected):
    assert with_rule(project, action).argv("gcc", *given.split(), "-c", "a.c")[1:] == expected.split()


@pytest.mark.toolchains
def test_a_rule_sees_inside_wrappers_and_lists(project):
    argv = with_rule(project, "remove: [-Wall, -DB]").argv("nvcc", "-Xcompiler=-fPIC,-Wall", "-DA,B", "-c", "a.cu")
    assert argv[1:] == ["-Xcompiler", "-fPIC", "-D", "A", "-c", "a.cu"]


@pytest.mark.toolchains
def test_rules_apply_in_order_and_built_in_ones_repair_what_they_add(project):
    rules = "rules: [{id: one, reason: a, add: [-O1]}, {id: two, reason: b, replace: {-O1: -std=gnu++17}}]"
    changes = project.write({"shim.yaml": rules}).explain("nvcc", "-c", "a.cu")["changes"]
    assert [change["rule"] for change in changes][:3] == ["one", "two", "nvcc-gnu-standard"]


def test_sources_of_one_command_get_their_own_rules(project):
    with_rule(project, "add: [-DVALUE=7]\nwhen: {source: b.c}")
    project.write({"a.c": "#ifdef VALUE\n#error\n#endif\nint b(void);\nint main(void) { return b(); }"})
    project.write({"b.c": "int b(void) { return VALUE; }"}).run("shim-cc", "a.c", "b.c")
    assert project.attempt("./a.out").returncode == 7


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("source", "flags", "device"),
    [
        ("a.cu", [], "__CUDA_ARCH__"),
        ("a.hip", ["--offload-arch=gfx906"], "__HIP_DEVICE_COMPILE__"),
    ],
)
def test_a_flag_for_one_pass(project, source, flags, device):
    checks = f"#if defined({device}) != defined(D) || defined({device}) == defined(H)\n#error\n#endif\n"
    with_rule(project, "host_only: [-DH]\ndevice_only: [-DD]").write({source: checks, "a.cpp": checks})
    command = ["shim-c++", *flags, "-DH", "-DD", "-MD", "-c", source, "-o", "a.o"]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    assert b"shim-" not in project.read("a.d").replace(b"shim-test-tools", b"")
    project.run("shim-c++", "-DH", "-DD", "-c", "a.cpp")
    with_rule(project, "host_only: [-DD]\ndevice_only: [-DH]")
    assert project.attempt("shim", *command).returncode


def test_a_variable_is_set_and_keyed(project):
    project.write({"a.c": "char built[] = __DATE__;"})
    for seconds, date in ((0, b"Jan  1 1970"), (86400, b"Jan  2 1970")):
        with_rule(project, f"set_env: {{SOURCE_DATE_EPOCH: {seconds}}}").run("shim-cc", "-c", "a.c")
        assert date in project.read("a.o")


@pytest.mark.toolchains
@pytest.mark.parametrize("source", ["a.cu", "a.cpp"])
def test_a_rule_pins_the_host_compiler(project, source):
    with_rule(project, "host_compiler: clang++-15").write({source: "#ifndef __clang__\n#error\n#endif\n"})
    project.run("shim-c++", "-c", source)
    assert (project / "a.o").exists()


def test_a_warning_is_repeated_on_a_hit(project):
    with_rule(project, "warn: Mind this.").write({"a.c": ""})
    assert [project.run("shim-cc", "-c", "a.c").stderr for _ in range(2)] == [
        "shim: warning: Mind this. (rule mine)\n"
    ] * 2


def test_a_refusal_compiles_nothing(project):
    with_rule(project, "refuse: Not both.\nwhen: {flags: [-O3, -g]}").write({"a.c": ""})
    said = project.fail("shim-cc", "-O3", "-g", "-c", "a.c")
    assert "conflict: Not both." in said and "rule mine" in said and "shim.yaml:2" in said
    assert not (project / "a.o").exists()


@pytest.mark.toolchains
def test_built_in_rules_are_turned_off_and_on_by_id(project):
    project.write({"shim.yaml": "disable: [nvcc-no-pedantic]\nenable: [hip-cxx14]"})
    assert "-pedantic" in project.argv("nvcc", "-pedantic", "-c", "a.cu")
    assert "-std=c++14" in project.argv("hipcc", "-std=c++11", "-c", "a.hip")
    states = {rule["id"]: rule["enabled"] for rule in json.loads(project.printed("shim", "rules", "--json"))}
    assert (states["nvcc-no-pedantic"], states["hip-cxx14"]) == (False, True)
    assert "nvcc-no-pedantic  off" in project.printed("shim", "rules")
    assert "when compiler: hipcc clang" in project.printed("shim", "rules", "hip-cxx14")


@pytest.mark.toolchains
def test_a_standard_for_each_language(project):
    project.write({"shim.yaml": "standards: {hip: c++14, cuda: c++17}"})
    for source, year in (("a.cpp", 201103), ("a.hip", 201402), ("a.cu", 201703)):
        kernel = {"a.hip": HIP_KERNEL, "a.cu": KERNEL}.get(source, "")
        project.write({source: f'{kernel}static_assert(__cplusplus == {year}, "");'})
        project.run("shim-c++", "-std=c++11", "-c", source, env={"SHIM_HIP_ARCHS": "gfx906"})

"""Each way in behaves as the plain compiler does."""

import os
import pty
import shutil
import signal

import pytest

import support
from support import BIN, KERNEL

HELLO = '#include <stdio.h>\nint main(void) { puts("ok"); }\n'
PROBES = [["--version"], ["-v"], ["-dumpversion"], ["-dumpmachine"], ["-print-search-dirs"], ["--help"], [], ["-o"]]


def seen(done):
    return done.returncode, done.stdout, done.stderr


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("entry", "plain"),
    [
        (["shim-cc"], "gcc"),
        (["shim-c++"], "g++"),
        (["shim", "gcc"], "gcc"),
        (["shim", "clang++-15"], "clang++-15"),
        (["shim-nvcc"], "nvcc"),
    ],
)
def test_probes_get_the_plain_compilers_answer(project, entry, plain):
    project.write({"shim.yaml": "rules: [{id: a, reason: b, add: [-DADDED]}]"})
    for probe in PROBES:
        assert seen(project.attempt(*entry, *probe)) == seen(project.attempt(plain, *probe)), probe


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", ["gcc", "clang-15", "nvcc"])
@pytest.mark.parametrize("flags", [["-E"], ["-M"], ["-MM", "-MT", "goal"], ["-c", "-DBROKEN"], ["-c", "missing.c"]])
def test_output_and_status_are_the_plain_compilers(project, compiler, flags):
    source = "a.cu" if compiler == "nvcc" else "a.c"
    project.write({source: '#include "a.h"\n#ifdef BROKEN\nint x = ;\n#endif\n', "a.h": "int y;\n"})
    assert seen(project.attempt("shim", compiler, *flags, source)) == seen(project.attempt(compiler, *flags, source))


@pytest.mark.toolchains
@pytest.mark.parametrize("entry", [["shim-cc"], ["shim", "gcc"], ["shim", "clang-15"], ["shim-nvcc"]])
def test_several_sources_compile_and_link(project, entry):
    project.write({"a.c": "int b(void);\nint main(void) { return b(); }\n", "b.c": "int b(void) { return 7; }\n"})
    project.run(*entry, "-c", "a.c", "b.c")
    project.run(*entry, "a.o", "b.o", "-o", "linked")
    project.run(*entry, "a.c", "b.c")
    assert [project.attempt(program).returncode for program in ("./linked", "./a.out")] == [7, 7]


@pytest.mark.toolchains
def test_each_source_goes_to_its_own_compiler(project):
    project.write(
        {"a.cpp": "int b();\nint main() { return b(); }\n", "b.cu": "__global__ void k() {}\nint b() { return 7; }"}
    )
    tools = [
        os.path.basename(each["argv"][0]) for each in project.explain("shim-c++", "-c", "a.cpp", "b.cu")["commands"]
    ]
    assert tools == ["g++", "nvcc"]
    project.run("shim-c++", "a.cpp", "b.cu", "-o", "app")
    assert project.attempt("./app").returncode == 7
    assert sorted(os.listdir(project.path)) == ["a.cpp", "app", "b.cu"] and not os.listdir(project.temporary)


@pytest.mark.toolchains
def test_a_later_source_is_compiled_after_one_fails(project):
    project.write({"bad.cu": "int x = ;", "good.cpp": "int y;"})
    assert project.attempt("shim-c++", "-c", "bad.cu", "good.cpp").returncode and (project / "good.o").exists()


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("command", "text"),
    [
        (["shim-cc", "-x", "c"], HELLO),
        (["shim", "clang-15", "-xc"], HELLO),
        (["shim-nvcc", "-x", "cu"], KERNEL),
        (["shim-c++", "-x", "cuda"], KERNEL),
    ],
)
def test_standard_input(project, command, text):
    project.run(*command, "-", "-o", "app", given=text)
    assert project.printed("./app") == "ok"


def test_the_macro_dump_that_build_systems_ask_for(project):
    probe = ["-E", "-dM", "-x", "c++", "-"]
    assert seen(project.run("shim-c++", *probe)) == seen(project.run("g++", *probe))


def on_a_terminal(project, *argv):
    reader, writer = pty.openpty()
    with project.start(*argv, stderr=writer, env={"TERM": "xterm"}) as process:
        os.close(writer)
        process.wait()
    try:
        return os.read(reader, 1 << 16)
    finally:
        os.close(reader)


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", ["gcc", "clang-15"])
def test_colour_follows_the_terminal_on_misses_and_hits(project, compiler):
    project.write({"a.c": "#warning look\n"})
    command = [compiler, "-c", "a.c", "-o", "a.o"]
    coloured = on_a_terminal(project, *command)
    assert b"\x1b[" in coloured
    for outcome in ("miss", "hit"):
        assert on_a_terminal(project, "shim", *command) == coloured
        assert project.last("a.o").outcome == outcome
        assert project.run("shim", *command).stderr == project.run(*command).stderr


@pytest.mark.parametrize(
    ("ending", "status"), [("exit 42", 42), ("kill -SEGV $$", -signal.SIGSEGV), ("kill -9 $$", -9)]
)
def test_the_compilers_end_is_the_shims(project, ending, status):
    front = project.write({"a.c": ""}).script(
        "cc", f'case " $* " in *" -### "*) ;; *" -c "*) {ending};; esac\nexec gcc "$@"'
    )
    assert project.attempt("shim", front, "-c", "a.c").returncode == status


def test_the_compiler_inherits_no_ignored_signal(project):
    front = project.write({"a.o": ""}).script("cc", "grep SigIgn /proc/$$/status")
    # Past 31 are the C library's own.
    assert (
        int(project.printed("shim", front, "a.o")[-8:], 16) & 0x7FFFFFFF
        == int(project.printed(front)[-8:], 16) & 0x7FFFFFFF
    )


def test_makes_jobserver_descriptors_stay_open(project):
    reader, writer = os.pipe()
    front = project.write({"a.o": ""}).script("cc", f'case "$*" in a.o) echo token > /proc/$$/fd/{writer};; esac')
    project.run("shim", front, "a.o", pass_fds=[writer])
    os.close(writer)
    with open(reader) as pipe:
        assert pipe.read() == "token\n"


@pytest.fixture
def masquerade(project):
    (project / "links").mkdir()
    for name in ("gcc", "g++", "cc", "c++", "nvcc", "clang-15"):
        (project / "links" / name).symlink_to(BIN / "shim")
    project.first_on_path("links")
    return project


@pytest.mark.toolchains
@pytest.mark.parametrize(("name", "source"), [("gcc", "a.c"), ("cc", "a.c"), ("clang-15", "a.c"), ("nvcc", "a.cu")])
def test_a_link_named_after_a_compiler(masquerade, name, source):
    masquerade.write({source: HELLO})
    for _ in range(2):
        masquerade.run(name, "-c", source)
    masquerade.run(name, "a.o")
    assert masquerade.printed("./a.out") == "ok"
    assert (masquerade.counters()["hit"], masquerade.counters()["miss.first_build"]) == (1, 1)


def test_shims_in_front_of_shims_apply_the_rules_once(masquerade):
    masquerade.write({"a.c": "int x;", "shim.yaml": "rules: [{id: a, reason: b, warn: once}]"})
    front = masquerade.script("front", 'exec shim-cc "$@"')
    for command in (["shim", "shim", "shim-cc"], ["shim", "gcc"], ["shim", "links/gcc"], ["shim", front]):
        assert masquerade.run(*command, "-c", "a.c").stderr.count("once") == 1, command


@pytest.mark.toolchains
@pytest.mark.parametrize("pin", ["shim-c++", "shim g++", "ccache g++"])
def test_a_pin_that_names_the_shim_or_a_launcher(project, pin):
    project.write({"a.cu": KERNEL}).run("shim-c++", "a.cu", env={"SHIM_HOST_COMPILER": pin})
    assert project.printed("./a.out") == "ok"


def test_a_script_that_calls_itself_through_the_shim_reaches_the_next_compiler(project):
    project.write({"a.c": HELLO}).script("bin/gcc", 'exec shim gcc "$@"')
    project.first_on_path("bin")
    project.run("gcc", "a.c")
    assert project.printed("./a.out") == "ok"


def test_a_loop_with_no_compiler_at_its_end_is_an_error(project):
    front = project.write({"a.c": HELLO}).script("endless", 'exec shim "$0" "$@"')
    assert "leads back to the shim" in project.fail("shim", front, "-c", "a.c")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "command",
    [["shim", "ccache", "gcc"], ["ccache", "shim-cc"], ["env", "shim", "nice", "gcc"], ["shim", "env", "A=1", "gcc"]],
)
def test_it_stacks_with_other_launchers(project, command):
    project.write({"a.c": "char x[] = TEXT;", "shim.yaml": "rules: [{id: a, reason: b, add: ['-DTEXT=\"ruled\"']}]"})
    project.run(*command, "-c", "a.c", "-o", "a.o", env={"CCACHE_DIR": project.top / "ccache"})
    assert b"ruled" in project.read("a.o")


@pytest.mark.toolchains
def test_disabling_skips_rules_and_broken_settings_and_still_routes(project):
    project.write({"a.cu": KERNEL, "shim.yaml": "rules: ["}).env["SHIM_DISABLE"] = "1"
    project.run("shim-c++", "-fPIC", "a.cu", "-o", "app")
    assert project.printed("./app") == "ok" and not project.cache.exists()
    assert project.attempt("shim-nvcc", "-fPIC", "-c", "a.cu").returncode == 1


def test_a_missing_compiler_says_where_it_looked(project):
    said = project.fail("shim", "no-such-cc", "-c", "a.c")
    assert "cannot find no-such-cc" in said and project.env["PATH"].split(":")[0] in said
    said = project.fail("shim-c++", "-c", "a.cu", env={"SHIM_NVCC": "/no/such/nvcc"})
    assert "/no/such/nvcc" in said and "SHIM_NVCC" in said


def test_a_command_so_long_that_it_goes_through_a_file(project):
    defines = "\n".join(f"-DMACRO_{number}={'x' * 200}" for number in range(250))
    folders = "\n".join(f"-Lfolder-{number}-{'x' * 200}" for number in range(250))
    project.write(
        {"a.c": "int main(void) { return sizeof(MACRO_249); }", "flags": f"{defines}\n{folders}\n-DMACRO_249=char"}
    )
    assert [project.build("gcc", "-w", "@flags", "-c", "a.c", "-o", "a.o") for _ in range(2)] == ["miss", "hit"]
    project.run("shim-cc", "@flags", "a.o")
    assert project.attempt("./a.out").returncode == 1


@pytest.mark.toolchains
@pytest.mark.parametrize("entry", ["shim-c++", "shim-nvcc"])
def test_a_link_of_more_objects_than_fit_on_a_command_line(project, entry):
    folder = "/".join(["d" * 200] * 4)
    project.write({"a.cu": KERNEL, "empty.c": "", f"{folder}/x": ""}).run("shim-cc", "-c", "a.cu", "empty.c")
    count = 3000 if entry == "shim-c++" else 100
    for number in range(count):
        shutil.copy(project / "empty.o", project / f"{folder}/{number}.o")
    project.write({"objects": "\n".join(f"{folder}/{number}.o" for number in range(count))})
    project.run(entry, "a.o", "@objects", "-o", "app")
    assert project.printed("./app") == "ok"


@pytest.mark.parametrize("compiler", [support.GCC, support.NVCC, support.HIPCC])
def test_awkward_folder_names(tmp_path, compiler):
    project = support.Project(tmp_path, "a b, ü#(1)")
    project.write({compiler.source: '#include "a.h"\n', "in c,d/a.h": "int x;\n"})
    command = [
        "shim-c++",
        *compiler.flags,
        f"-I{project / 'in c,d'}",
        "-MD",
        "-c",
        project / compiler.source,
        "-o",
        "x y.o",
    ]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    assert project.read("x y.d").startswith(b"x\\ y.o")

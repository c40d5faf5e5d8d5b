"""`shim run` puts the shim before every compiler of a build, and otherwise leaves the build alone."""

import json
import os
import pty
import re
import shutil
import signal
import sys

import pytest

import support
from crosstool_shim.execution.observer import building
from support import BIN, KERNEL

GCC = shutil.which("gcc")
RULE = "rules: [{id: mark, reason: A test., add: [-DMARK=7]}]"
MARKED = "int main(void) { return MARK - 7; }\n"
COMPILE = ["-c", "a.c", "-o", "a.o"]
STATIC_PARENT = "#include <unistd.h>\nint main(int n, char **words) { execvp(words[1], words + 1); }"


def run(project, *words, **options):
    """The summary."""
    return project.run("shim", "run", "--", *words, **options).stderr


def python(code):
    return [sys.executable, "-c", f"import os, subprocess; words = {[GCC, *COMPILE]!r}; {code}"]


@pytest.fixture
def marked(project):
    return project.write({"a.c": MARKED, "shim.yaml": RULE, "Makefile": "a.o:"})


@pytest.mark.parametrize(
    "words",
    [
        ["gcc", *COMPILE],
        ["sh", "-c", "gcc -c a.c"],
        ["bash", "-c", f"{GCC} -c a.c; true"],
        ["make", "-B"],
        ["make", "-B", f"CC={GCC}"],
        ["env", "-i", "PATH=/usr/bin", "gcc", *COMPILE],
        ["env", "LD_PRELOAD=", GCC, *COMPILE],
        python("subprocess.run(words, check=True)"),
        python("subprocess.run(words, env={'PATH': '/usr/bin'}, check=True)"),
        python("os.system(' '.join(words))"),
        python("os.waitpid(os.posix_spawnp('gcc', words, os.environ), 0)"),
        ["make", "-B", "CC=shim gcc"],
        ["make", "-B", "CC=shim-cc"],
        ["shim", "run", "make", "-B"],
    ],
    ids=lambda words: " ".join(words)[-40:],
)
def test_a_compile_comes_through_the_shim_once_however_it_is_started(marked, words):
    assert "1 compile: 0 hits, 1 miss." in run(marked, *words)
    for _ in range(2):
        assert "1 compile: 1 hit, 0 misses." in run(marked, *words)


def test_a_static_parent_is_no_obstacle(marked):
    parent = support.c_program(marked, "parent", STATIC_PARENT, "-static")
    marked.script("bin/x86_64-linux-gnu-gcc-99", f'exec {GCC} "$@"')
    for compiler in ("gcc", "bin/x86_64-linux-gnu-gcc-99"):
        assert "1 miss" in run(marked, parent, compiler, *COMPILE)


def test_entries_are_shared_with_the_launcher(marked):
    marked.build(GCC, *COMPILE)
    assert "1 hit" in run(marked, GCC, *COMPILE)


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler_words", [["ccache", "gcc"], ["/usr/lib/ccache/gcc"]])
def test_the_shim_takes_ccaches_place(marked, compiler_words):
    marked.env["CCACHE_DIR"] = str(marked.top / "ccache")
    summaries = [run(marked, "env", *compiler_words, *COMPILE) for _ in range(2)]
    assert "1 hit" in summaries[1]
    assert not (marked.top / "ccache").exists()


@pytest.mark.parametrize("name", ["protoc-gen-cc", "gcc-ar", "clang-format"])
def test_other_programs_are_left_alone(project, name):
    project.script(name, 'echo "$@" >> calls')
    assert "started no compiler" in run(project, "sh", "-c", f"./{name} -c a.c")
    assert project.read("calls") == b"-c a.c\n"


def test_a_missing_compiler_stays_missing(project):
    assert project.attempt("shim", "run", "--", "sh", "-c", "/nowhere/nvcc --version").returncode == 127


def test_the_status_and_the_streams_are_the_commands(project):
    done = project.attempt("shim", "run", "-q", "sh", "-c", "cat; echo aside >&2; exit 3", given="text")
    assert (done.returncode, done.stdout, done.stderr) == (3, "text", "aside\n")


def test_a_command_that_is_killed_kills_the_run(project):
    assert project.attempt("shim", "run", "--", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_is_passed_on(project, number):
    with project.start(
        "shim", "run", "--", "sh", "-c", f"trap 'exit 42' {number.value}; : > up; while sleep 0.05; do :; done"
    ) as process:
        support.wait_until((project / "up").exists)
        process.send_signal(number)
        assert process.wait() == 42


def test_killing_the_run_ends_the_build(project):
    with project.start(
        "shim", "run", "--", "sh", "-c", "sleep 0.2; echo $$ > pid.new; mv pid.new pid; exec sleep 60"
    ) as process:
        support.wait_until((project / "pid").exists)
        process.kill()
    support.wait_until(lambda: not support.is_running(int(project.read("pid"))))


def test_the_build_keeps_the_terminal(project):
    reader, writer = pty.openpty()
    done = project.attempt(
        "shim", "run", "--", "sh", "-c", "[ -t 0 -a -t 1 -a -t 2 ]", stdin=writer, stdout=writer, stderr=writer
    )
    for descriptor in (reader, writer):
        os.close(descriptor)
    assert done.returncode == 0


def test_a_daemon_that_outlives_the_run_gets_the_plain_compiler(marked):
    run(
        marked,
        "sh",
        "-c",
        "(until [ -e go ]; do sleep 0.05; done; gcc -c a.c; echo $? > s; mv s status) >/dev/null 2>&1 &",
    )
    marked.write({"go": ""})
    support.wait_until((marked / "status").exists)
    assert marked.read("status") == b"1\n"


@pytest.mark.parametrize(
    ("words", "said"),
    [([], "no command is named"), (["--", "nowhere"], "cannot find nowhere"), (["--", "./a.c"], "Permission denied")],
)
def test_a_bad_command_is_named(marked, words, said):
    assert said in marked.fail("shim", "run", *words)


def test_without_an_interposer_nothing_is_built(project):
    code = (
        "import sys; from crosstool_shim.execution.observer import building; building.library_name = lambda _: 'none.so';"
        "from crosstool_shim import entry; entry.main('shim', sys.argv[1:])"
    )
    said = project.fail(sys.executable, "-c", code, "run", "--", "/bin/touch", "built", env={"PATH": str(BIN)})
    assert "the interposer needs a C compiler" in said
    assert not (project / "built").exists()


def test_the_interposer_compiles_without_warnings(project):
    project.run("gcc", "-Wall", "-Wextra", "-Werror", *building.arguments("out.so", building.INTERPOSER)[0])
    assert (project / "out.so").exists()


@pytest.mark.parametrize(("env", "shown"), [({}, "3 3"), ({"MAX_JOBS": 1}, "1"), ({"MAKEFLAGS": "-j2"}, "")])
def test_the_number_of_jobs_is_set_unless_the_user_has_set_one(project, env, shown):
    words = ["sh", "-c", "echo $MAX_JOBS $CMAKE_BUILD_PARALLEL_LEVEL"]
    assert project.printed("shim", "run", "--", *words, env={"SHIM_JOBS": 3, **env}) == shown


def test_the_summary_names_the_repairs_and_the_setting_that_would_have_helped(tmp_path):
    for name in "ab":
        checkout = support.Project(tmp_path, name).write({"a.c": MARKED, "shim.yaml": RULE})
        summary = run(checkout, "gcc", "-g", *COMPILE)
    assert "repairs: none. Your rules: mark (1)" in summary
    assert "export SHIM_MAP_PATHS=1" in summary


UNITS = {
    "debug information": (support.GCC, "", ["-g"]),
    "relocatable code": (support.NVCC, "", ["-rdc=true"]),
    "relocatable code with lines": (support.NVCC, "", ["-rdc=true", "-lineinfo"]),
    "an exported id and a file's name": (
        support.NVCC,
        "namespace { __global__ void k() {} }\nauto p = k; auto n = __FILE__;",
        [],
    ),
    "HIP": (support.HIPCC, "const char *name = __FILE__;", []),
}


@pytest.mark.toolchains
@pytest.mark.parametrize("has_root", [False, True])
@pytest.mark.parametrize("case", UNITS)
def test_the_lines_for_a_second_checkout_are_all_that_it_needs(tmp_path, case, has_root):
    compiler, text, flags = UNITS[case]
    files = {f"src/{compiler.source}": '#include "own.h"\n' + text, "src/own.h": "", "build/keep": ""}
    files |= {".git": ""} if has_root else {}
    pair = [support.Project(tmp_path, name).write(files) for name in ("one", "two")]

    def build(pasted=""):
        for checkout in pair:
            words = compiler.command(*flags, source=checkout / "src" / compiler.source)
            lines = pasted.replace(str(pair[1].path), str(checkout.path))
            said = checkout.run("sh", "-c", f'{lines}\nshim run -- "$@"', "sh", *words, cwd="build").stderr
        return said

    os.utime(pair[0] / "src/own.h", (1e9, 1e9))
    pasted = "\n".join(re.findall(r"shim: +(export .*)", build()))
    said = build(pasted)
    assert pasted and "1 hit" in said and "host-flag" not in said, pasted


@pytest.mark.parametrize(("compiler", "flag"), [(support.GCC, '-DHERE="{}"'), (support.HIPCC, "-fgpu-rdc")])
def test_no_lines_are_offered_for_a_path_that_no_setting_moves(tmp_path, compiler, flag):
    for name in "ab":
        checkout = support.Project(tmp_path, name).write({compiler.source: "auto name = __FILE__;"})
        summary = run(checkout, *compiler.command(flag.format(checkout.path), source=checkout / compiler.source))
    assert "export" not in summary


@pytest.mark.toolchains
def test_no_lines_are_offered_where_the_build_folders_have_other_names(tmp_path):
    for name in "ab":
        checkout = support.Project(tmp_path, name).write({"a.cu": KERNEL, ".git": "", f"../build-{name}/keep": ""})
        words = support.NVCC.command("-rdc=true", source=checkout / "a.cu")
        assert "export" not in checkout.run("shim", "run", "--", *words, cwd=tmp_path / f"build-{name}").stderr


def test_the_report_takes_the_run_for_one_build(marked):
    run(marked, "sh", "-c", "gcc -c a.c; gcc -c a.c; gcc a.o")
    assert json.loads(marked.printed("shim", "report", "--json"))["calls"] == 3


@pytest.mark.toolchains
@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=pytest.mark.matrix)])
def test_a_cmake_build_hits_and_then_works_without_the_shim(project, generator):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\nadd_executable(app a.cu b.cpp)\n"
    project.write({"CMakeLists.txt": lists, "a.cu": KERNEL, "b.cpp": "int b;"})
    assert "0 compiles" in run(project, "cmake", "-Bbuild", "-G", generator, "-DCMAKE_CUDA_ARCHITECTURES=80")
    assert "2 misses" in run(project, "cmake", "--build", "build")
    assert "2 hits" in run(project, "cmake", "--build", "build", "--clean-first")
    assert project.attempt("grep", "-rlE", f"{BIN}/shim|interposer", "build").stdout == ""
    before = project.counters()
    project.run("cmake", "--build", "build", "--clean-first")
    assert project.counters() == before


@pytest.mark.parametrize("name", ["avr-gcc", "arm-eabi-gcc", "x86_64-unknown-freebsd13-gcc-14.2", "wasm32-wasi-clang"])
def test_a_cross_compiler_is_known_by_any_target(project, name):
    project.write({"a.c": "int a;"}).script(name, 'exec /usr/bin/gcc "$@"')
    project.run("shim", "run", "--", "sh", "-c", f"./{name} -c a.c")
    assert any(name in value for value in project.last("a.o").fields.values())

"""What the observer can't vouch for is not stored, and still builds."""

import json
import os
import re
import shutil
import socket

import pytest

import support
import toolchains
from crosstool_shim.execution.observer import building
from support import DRIVER_MARK, GCC, c_program, driver

WORDS = GCC.command()[1:]
PASSING_ON = (
    DRIVER_MARK
    + '#include <unistd.h>\n#include <sys/syscall.h>\n{}\nint main(int n, char **words) {{ {}; words[0] = "g++"; execv("/usr/bin/g++", words); }}'
)
RAW_OPEN = 'long raw(long n, char *path) { __asm__ volatile("syscall" : "+a"(n) : "D"(path), "S"(0) : "rcx", "r11"); return n; }'


@pytest.fixture
def project(project):
    return project.write({"main.cpp": "int value = 1;\n"})


def refusal(project, front, **options):
    """The counter, after two builds that both gave an object."""
    for _ in range(2):
        (project / "main.o").unlink(missing_ok=True)
        assert project.build(front, *WORDS, **options) == "uncached"
        assert b"value" in project.read("main.o")
    assert not list(project.cache.rglob("*.entry"))
    (counter,) = (name for name in project.counters() if name.startswith("uncached."))
    return counter.removeprefix("uncached.")


def test_a_static_program_is_counted_and_doctor_names_it(project):
    front = c_program(project, "g++", PASSING_ON.format("", ""), "-static")
    assert refusal(project, front) == "escaped"
    checks = json.loads(project.attempt("shim", "doctor", "--json").stdout)["checks"]
    (warning,) = next(check["warnings"] for check in checks if check["name"] == "cache")
    assert front in warning


def test_a_static_program_that_a_driver_starts(project):
    helper = c_program(project, "helper", "int main() {}", "-static")
    assert refusal(project, driver(project, "cxx", f'{helper}\nexec g++ "$@"')) == "escaped"


@pytest.mark.parametrize(
    ("declarations", "code"),
    [
        (RAW_OPEN, 'raw(2, "flags")'),
        ("", 'syscall(SYS_faccessat, -100, "flags", 0)'),
        ("char found[999];", 'glob("*.h", 0, 0, found)'),
    ],
    ids=["instruction", "syscall", "glob"],
)
def test_a_way_to_files_that_passes_the_wrappers(project, declarations, code):
    assert refusal(project, c_program(project, "cxx", PASSING_ON.format(declarations, code))) == "escaped"


def test_a_process_that_outlives_the_compile(project):
    waiting = "until [ -e go ]; do sleep 0.05; done"
    front = driver(project, "cxx", f'case " $* " in *" -c "*) ({waiting}) >/dev/null 2>&1 & ;; esac\nexec g++ "$@"')
    try:
        assert refusal(project, front) == "escaped"
    finally:
        project.write({"go": ""})
        project.run("sleep", "0.2")


def test_a_compile_server(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        line = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        assert refusal(project, driver(project, "cxx", f'{line}\nexec g++ "$@"')) == "not_a_file"


@pytest.mark.parametrize("line", ["cat /proc/uptime >/dev/null", "cat /dev/stdin", "head -c0 /dev/full"])
def test_a_device_or_the_kernels_state(project, line):
    assert refusal(project, driver(project, "cxx", f'{line}\nexec g++ "$@"')) == "not_a_file"


@pytest.mark.parametrize(
    "line",
    [
        "echo >> ../log",
        "echo >> main.o.log",
        "echo > other.txt",
        "echo > $TMPDIR/left",
        "echo > made; mv made moved",
        "touch main.cpp",
    ],
)
def test_a_write_that_a_hit_could_not_repeat(project, line):
    assert refusal(project, driver(project, "cxx", f'g++ "$@" || exit\n{line}')) == "side_effect"


def test_a_program_that_reads_the_clock(project):
    assert refusal(project, driver(project, "cxx", 'exec g++ -DBUILT="$(date +%s)" "$@"')) == "time_macro"


def test_a_depfile_that_names_a_file_which_no_one_read(project):
    front = driver(
        project.write({"unread.h": ""}), "cxx", 'g++ "$@" || exit\n[ ! -e main.d ] || echo "main.o: unread.h" > main.d'
    )
    assert project.build(front, "-MD", *WORDS) == "uncached"
    assert "the depfile names unread.h" in project.last("main.o").reasons[0]


@pytest.mark.toolchains
def test_a_program_whose_loader_refuses_the_library_builds_in_silence(project):
    """A private mount hides the library from the compiler, as another container would."""
    hidden = f"mount -t tmpfs none {building.FOLDER}"
    front = driver(project, "cxx", f"""exec unshare -rm sh -c '{hidden}; exec g++ "$@"' - "$@" """)
    assert project.run("shim", front, *WORDS).stderr == ""
    assert project.last("main.o").outcome == "uncached"


@pytest.mark.parametrize(
    "body",
    [
        'exec env -i PATH="$PATH" g++ "$@"',
        'LD_PRELOAD=libm.so.6 exec g++ "$@"',
        'kept=$(mktemp -d); echo "$@" > $kept/words; g++ @$kept/words; status=$?; rm -r $kept; exit $status',
        'here=$PWD; cd /; cd "$here"; g++ "$@" 2>/dev/null',
    ],
    ids=["cleared environment", "another preload", "temporary files", "changes of folder"],
)
def test_what_can_be_followed_is_cached(project, body):
    front = driver(project.write({"main.cpp": '#include "a.h"\n', "a.h": "int a;"}), "cxx", body)
    assert [project.build(front, *WORDS) for _ in range(2)] == ["miss", "hit"], project.last("main.o")
    assert project.write({"a.h": "int b;"}).build(front, *WORDS) == "miss"


def test_a_tool_that_was_built_with_address_sanitizer(project):
    front = c_program(project, "cxx", PASSING_ON.format("", ""), "-fsanitize=address")
    assert project.run("shim", front, *WORDS).stderr == ""


def test_a_library_that_a_tool_loads_through_its_run_path(project):
    def build_library(value):
        c_program(project, "libflag.so", f"int flag = {value};", "-shared", "-fPIC")

    build_library(1)
    code = 'if (!dlopen("libflag.so", 1)) return 9'
    front = c_program(project, "cxx", PASSING_ON.format("#include <dlfcn.h>", code), "-ldl", "-Wl,-rpath,$ORIGIN")
    assert [project.build(front, *WORDS) for _ in range(2)] == ["miss", "hit"]
    build_library(2)
    assert project.build(front, *WORDS) == "miss"


@pytest.mark.toolchains
def test_under_strace_and_beside_another_preloaded_library(project):
    env = {"LD_PRELOAD": support.preloaded(project, "lag", support.LAGGING_FILE_CLOCK)}
    project.run("strace", "-f", "-o", os.devnull, "shim", "g++", *WORDS, env=env)
    assert project.last("main.o").outcome == "miss"
    assert project.build("g++", *WORDS, env=env) == "hit"


def test_the_library_asks_for_nothing_newer_than_glibc_2_28(project):
    project.run("gcc", "-Wall", "-Wextra", "-Werror", *building.arguments("observer.so")[0])
    versions = re.findall(r"GLIBC_2\.(\d+)", project.printed("objdump", "-T", "observer.so"))
    assert max(map(int, versions)) <= 28


@pytest.mark.matrix
def test_a_compiler_that_runs_on_glibc_2_28(project):
    sysroot = toolchains.path("glibc-2.28") / "x86_64-conda-linux-gnu/sysroot"
    flags = [
        f"--sysroot={sysroot}",
        f"-Wl,--dynamic-linker={sysroot}/lib64/ld-linux-x86-64.so.2,-rpath,{sysroot}/lib64",
    ]
    code = 'struct stat status; stat("asked", &status); free(realpath(".", 0))'
    project.write({"front.c": PASSING_ON.format("#include <stdlib.h>\n#include <sys/stat.h>", code)})
    project.run(support.gcc("13.4").replace("g++", "gcc"), *flags, "front.c", "-o", "front")
    assert [project.build("./front", *WORDS) for _ in range(2)] == ["miss", "hit"], project.last("main.o")
    assert project.write({"asked": ""}).build("./front", *WORDS) == "miss"


@pytest.fixture
def without_library(project):
    """The command that starts a copy of the shim, as it is installed where there is no C compiler."""
    top = project.top / "in stalled"
    shutil.copytree(support.REPOSITORY / "wrapper", top / "wrapper", ignore=shutil.ignore_patterns("*.so"))
    shutil.copytree(support.REPOSITORY / "flag_rules", top / "flag_rules")
    project.env.update(PYTHONPATH=str(top / "wrapper"), SHIM_CACHE_DIR=str(project.top / "a cache"))
    project.cache = project.top / "a cache"
    return [support.BIN / "python", "-m", "crosstool_shim"]


def test_the_library_is_built_at_its_first_use(project, without_library):
    for outcome in ("miss", "hit"):
        assert project.run(*without_library, "g++", *WORDS).stderr == ""
        assert project.last("main.o").outcome == outcome


def test_where_it_cannot_be_built_the_shim_says_why_once(project, without_library):
    (project / "bin").mkdir()
    (project / "bin/as").symlink_to("/usr/bin/as")
    said = [project.run(*without_library, "/usr/bin/g++", *WORDS, env={"PATH": "bin"}).stderr for _ in range(2)]
    assert "needs a C compiler" in said[0]
    assert said[1] == ""
    assert project.counters()["uncached.no_observer"] == 2

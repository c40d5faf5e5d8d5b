"""Whatever a process inherits, the shim passes a build that the plain compiler passes."""

import os
import resource
import signal
import sys
import time

import pytest

import support
from support import BIN, GCC, KERNEL, NVCC, is_running, wait_until

pytestmark = pytest.mark.toolchains

WORDS = GCC.command()
COMPILING = 'case " $* " in *" -c "*) {} ;; esac\nexec g++ "$@"'
NO_FLOCK = """#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int flock(int file, int how) {
  char link[64], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  if (readlink(link, path, 4095) > 0 && strstr(path, "/cache/v1/")) return errno = 524, -1;
  return syscall(SYS_flock, file, how);
}"""


@pytest.fixture
def project(project):
    return project.write({"main.cpp": "#include <iostream>\nint main() { std::cout << 1; }\n"})


@pytest.mark.parametrize("program", ["shim", "script/shim"])
def test_pythons_variables_reach_the_compiler_and_not_the_shim(project, program):
    # As it is installed where no C compiler built the launcher.
    project.write({"script/shim": (BIN / "shim-python").read_bytes()})
    (project / "script/shim").chmod(0o755)
    broken = {"site/sitecustomize.py": "import sys\ndel sys.path[2:]\n", "site/json.py": "raise SystemExit(9)\n"}
    env = {"PYTHONPATH": str(project / "site"), "PYTHONNOUSERSITE": "1", "PYTHONWARNINGS": "error"}
    env |= {"PYTHONHOME": "/nowhere", "PYTHONVERBOSE": "1", "PYTHONINSPECT": "1"} if program == "shim" else {}
    front = project.write(broken).script(
        "cxx", COMPILING.format("env | grep -e ^PYTHON -e ^TMPDIR -e ^LC_ -e ^SHIM_H | sort")
    )
    done, plain = (project.run(*first, front, *WORDS[1:], env={**env, "LANG": "C"}) for first in ([program], []))
    assert (done.stdout, done.stderr) == (plain.stdout, "")


def test_a_build_that_forbids_bytecode_does_not_make_each_miss_compile_the_shim(project):
    env = {"PYTHONDONTWRITEBYTECODE": 1, "PYTHONPYCACHEPREFIX": project / "bytecode"}
    project.run("shim", *WORDS, env=env)
    assert list((project / "bytecode").rglob("crosstool_shim/entry.*.pyc"))


def test_pip_builds_a_package_in_isolation(project):
    backend = """import os, subprocess, zipfile
def build_wheel(folder, *words, **options):
    subprocess.check_call([*os.environ["CC"].split(), "-c", "a.c"])
    with zipfile.ZipFile(f"{folder}/p-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("p-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: p\\nVersion: 1\\n")
        wheel.writestr("p-1.dist-info/WHEEL", "Wheel-Version: 1.0\\n")
    return "p-1-py3-none-any.whl"
"""
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.write({"a.c": "int a;", "backend.py": backend, "pyproject.toml": settings})
    project.run(
        sys.executable, "-m", "pip", "wheel", "--no-index", "--no-deps", "--no-cache-dir", ".", env={"CC": "shim gcc"}
    )
    assert project.last("a.o").outcome == "miss"


@pytest.mark.parametrize(
    "number", [signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGHUP], ids=lambda each: each.name
)
def test_an_ignored_signal(project, number):
    def ignore():
        signal.signal(number, signal.SIG_IGN)

    assert project.build(*WORDS, preexec_fn=ignore) == "miss"
    if number != signal.SIGCHLD:
        front = project.script("cxx", COMPILING.format("grep -e SigIgn -e SigBlk /proc/self/status"))
        done, plain = (
            project.printed(*first, front, *WORDS[1:], preexec_fn=ignore).split() for first in (["shim"], [])
        )
        # posix_spawn ignores the two signals that libc keeps for itself.
        assert [int(mask, 16) & 0x7FFFFFFF for mask in done[1::2]] == [
            int(mask, 16) & 0x7FFFFFFF for mask in plain[1::2]
        ]


def test_an_interrupt_while_python_starts_prints_nothing(project):
    for number in range(20):
        with project.start("shim", *WORDS, f"-DN={number}") as shim:
            time.sleep(number * 0.004)
            shim.send_signal(signal.SIGINT)
            assert (shim.communicate()[1], shim.returncode) == ("", -signal.SIGINT)


@pytest.mark.parametrize(
    ("limit", "value"),
    [*(("NOFILE", count) for count in range(7, 14)), ("AS", 400 << 20), ("STACK", 512 << 10), ("FSIZE", 20_000)],
)
@pytest.mark.parametrize("settings", ["", "rules: [{id: a, reason: b, add: [-DRULED]}]"], ids=["plain", "ruled"])
def test_a_low_limit(project, limit, value, settings):
    def lower():
        resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (value, value))

    project.write({"main.cpp": "int value;\n", **({"shim.yaml": settings} if settings else {})})
    project.run(*WORDS, preexec_fn=lower)
    expected = project.read("main.o")
    for _ in range(2):
        (project / "main.o").unlink()
        project.run("shim", *WORDS, preexec_fn=lower, env={"SHIM_DEBUG": None})
        assert project.read("main.o") == expected


@pytest.mark.parametrize(
    ("mount", "words"),
    [
        ("-o size=512k none $TMPDIR", WORDS),
        ("-o size=6m none $TMPDIR", ["nvcc", "-c", "main.cu", "-o", "main.o"]),
        ("none /proc", WORDS),
    ],
    ids=["small TMPDIR", "small TMPDIR for nvcc", "no proc"],
)
def test_a_poor_file_system(project, mount, words):
    project.write({"main.cu": KERNEL})
    line = f'mount -t tmpfs {mount} && "$@" && for _ in 1 2; do {BIN}/shim "$@" || exit; done'
    project.run(
        "unshare", "-rm", "sh", "-c", line, "-", *words, env={"PATH": f"{os.defpath}:{os.path.dirname(support.nvcc())}"}
    )
    assert project.last("main.o").outcome == "hit"


def test_the_size_limit_and_the_counters_hold_without_flock(project):
    project.env.update(LD_PRELOAD=support.preloaded(project, "no_flock", NO_FLOCK), SHIM_CACHE_MAX_SIZE="500K")
    for number in range(6):
        project.write({"main.cpp": f'char text[] = "{os.urandom(150_000).hex()}";'})
        assert [project.build(*WORDS, f"-DN={number}") for _ in range(2)] == ["miss", "hit"]
    assert sum(path.stat().st_size for path in project.cache.rglob("*") if path.is_file()) < 600_000
    assert project.counters()["hit"] == 6


@pytest.mark.parametrize("env", [{}, {"SHIM_NO_CACHE": 1}], ids=["observed", "uncached"])
def test_killing_the_shim_alone_ends_its_compilers(project, env):
    (project / "bin").mkdir()
    project.script("bin/as", "setsid sleep 300 & echo $! > new; mv new pid; wait")
    with project.start("shim", *GCC.command("-Bbin/"), env=env) as shim:
        wait_until((project / "pid").exists)
        shim.kill()
    wait_until(lambda: not is_running(int(project.read("pid"))), 20)
    assert not (project / "main.o").exists()


@pytest.mark.parametrize("behind", ["the shim", "nvcc"])
def test_a_daemon_that_a_tool_starts_keeps_its_temporary_folder(project, behind):
    daemon = "until [ -e go ]; do sleep 0.02; done; mktemp > new; mv new made"
    front = project.script("g++", COMPILING.format(f"setsid sh -c '{daemon}' >/dev/null 2>&1 &"))
    project.write({"main.cu": ""}).run(
        "shim", *([front, *WORDS[1:]] if behind == "the shim" else NVCC.command("-ccbin", front))
    )
    wait_until((project.write({"go": ""}) / "made").exists)
    assert os.path.isfile(project.read("made").strip())


@pytest.mark.parametrize("start", ["setsid", ""], ids=["daemon", "background job"])
def test_what_a_failed_generator_started_keeps_no_lock(project, start):
    script = f"[ -e pid ] || {{ {start} sleep 120 >/dev/null 2>&1 & echo $! > pid; sleep 0.1; exit 1; }}\n: > a.h"
    project.script("gen.sh", script)
    project.write({"shim.yaml": "generate: [{outputs: a.h, command: [./gen.sh]}]"})
    try:
        assert "failed" in project.fail("shim", *WORDS)
        project.run("shim", *WORDS, env={"SHIM_LOCK_TIMEOUT": "5s"})
        assert is_running(int(project.read("pid"))) == bool(start)
    finally:
        if is_running(int(project.read("pid"))):
            os.kill(int(project.read("pid")), signal.SIGKILL)


def test_a_wrapper_scripts_flags_reach_it_as_they_were_given(project):
    wrapper = support.nvcc_wrapper(project.write({"main.cpp": KERNEL}))
    words = ["-arch=sm_80", "-pedantic", "-Werror", "-c", "main.cpp", "-o", "main.o"]
    assert project.argv(wrapper, *words, "-std=gnu++17", "-Os") == [wrapper, *words, "-std=gnu++17", "-Os"]
    assert [project.build(wrapper, *words) for _ in range(2)] == ["miss", "hit"]


def test_a_wrapper_script_still_gets_the_users_rules_and_settings(project):
    text = "#if !defined(RULED) || (__CUDA_ARCH__ && __CUDA_ARCH__ != 800)\n#error\n#endif\nint compiled;"
    project.write({"shim.yaml": "rules: [{id: a, reason: b, add: [-DRULED]}]", "main.cpp": text})
    project.run("shim", support.nvcc_wrapper(project), "-c", "main.cpp", env={"SHIM_CUDA_ARCHS": "80"})
    assert b"compiled" in project.read("main.o")


@pytest.mark.parametrize(
    "front",
    [["shim-c++", "-x", "cuda"], ["shim", "nvcc", "-x", "cu"], ["shim", "g++", "-x", "c++"]],
    ids=lambda words: words[-3],
)
@pytest.mark.parametrize(
    "inputs", [["main.o", "libpart.a"], ["main.cpp", "libpart.a"], ["part.o", "main.cpp", "libpart.so.1"]], ids="+".join
)
def test_a_language_flag_makes_no_source_of_objects_and_libraries(project, front, inputs):
    project.write(
        {"main.cpp": "int part();\nint main() { return part(); }\n", "part.cpp": "int part() { return 7; }\n"}
    )
    project.run("g++", "-c", "-fPIC", "main.cpp", "part.cpp")
    project.run("ar", "rc", "libpart.a", "part.o")
    project.run("g++", "-shared", "part.o", "-o", "libpart.so.1")
    project.run(*front, *inputs, "-o", "app")
    assert project.attempt("./app", env={"LD_LIBRARY_PATH": "."}).returncode == 7


def test_a_text_file_is_source_whatever_its_name(project):
    project.write({"text.o": "int main() { return 7; }\n"}).run("shim-cc", "-x", "c", "text.o")
    assert project.attempt("./a.out").returncode == 7


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"libone.so": "INPUT(lib/libimpl.a)"}, ["-L.", "-lone"]),
        ({"libone.a": "/* INPUT(none) */ INPUT(-limpl)"}, ["-L.", "-Llib", "-lone"]),
        (
            {"libone.so": "GROUP ( AS_NEEDED ( -lm ) , libtwo.so )", "lib/libtwo.so": "INPUT(-l:libimpl.a)"},
            ["-L.", "-Llib", "-lone"],
        ),
        ({"inputs.ld": 'SEARCH_DIR("lib"); INPUT(-limpl)'}, ["inputs.ld"]),
    ],
    ids=["named .so", "-l inside", "nested", "its own folder"],
)
@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=["whole", "relocatable"])
def test_the_kernels_behind_a_linker_script_get_their_runtime(project, files, words, flags):
    kernel = "__global__ void k() {}\nint run(int n) { if (n > 9) k<<<1, 1>>>(); return 7; }\n"
    project.write(
        {"k.cu": kernel, "main.cpp": "int run(int);\nint main(int n, char **) { return run(n); }", "lib/x": "", **files}
    )
    project.run("nvcc", *flags, "-c", "k.cu")
    project.run("ar", "rc", "lib/libimpl.a", "k.o")
    project.run("shim-c++", "main.cpp", *words)
    assert project.attempt("./a.out").returncode == 7

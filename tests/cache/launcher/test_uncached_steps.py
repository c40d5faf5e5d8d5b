"""The launcher runs a repeated link or -E alone, once, and asks Python only for advice."""

import json
import os
import signal

import pytest

from crosstool_shim.compilers.link import objects
from crosstool_shim.util.system import System
from support import HIP_KERNEL, KERNEL, icpx, is_running, starts_python, wait_until

pytestmark = pytest.mark.toolchains

LINK = ["g++", "main.o", "-L.", "-lpart", "-o", "app"]
PREPROCESS = ["gcc", "-E", "-P", "main.cpp"]


def compiled(project, part="int part() { return 1; }"):
    project.write({"main.cpp": "int part();\nint main() { return part(); }\n", "part.cpp": part})
    project.run("g++", "-c", "main.cpp", "part.cpp")
    project.run("ar", "rcs", "libpart.a", "part.o")
    return project


def recorded(project, words, **options):
    """Only a quick run leaves a record, and a busy machine may make the first one slow."""
    wait_until(lambda: not starts_python(project, *words, **options)[0])
    project.run("shim", "stats", "--zero")
    return project


def test_a_relink_of_changed_objects_needs_no_python(project):
    recorded(compiled(project), LINK)
    assert not starts_python(compiled(project, "int part() { return 7; }"), *LINK)[0]
    assert project.attempt("./app").returncode == 7
    assert project.counters() == {"uncached.link": 1} and project.last("app").outcome == "uncached"
    noted = json.loads(next(project.cache.rglob("journal")).read_text().splitlines()[-1])
    assert (noted["title"], noted["reason"]) == ("link app", "link")


def test_a_configure_probe_with_another_text_needs_no_python(project):
    recorded(project.write({"conftest.c": "int main(void) { return 0; }"}), words := ["gcc", "conftest.c", "-o", "app"])
    assert not starts_python(project.write({"conftest.c": "int main(void) { return 7; }"}), *words)[0]
    assert project.attempt("./app").returncode == 7


@pytest.mark.parametrize(
    ("flags", "settings", "is_advised"),
    [
        ([], "{}", False),
        (["-I."], "{}", True),
        ([], "advice: [{id: ours, error: absent, say: Install it.}]", True),
    ],
    ids=["plain", "with a folder", "with the user's advice"],
)
def test_a_probe_that_has_worked_fails_without_python_unless_advice_may_follow(project, flags, settings, is_advised):
    words = ["gcc", *flags, "-c", "conftest.c"]
    recorded(project.write({"conftest.c": "int x;", "shim.yaml": settings}), words)
    plain = project.write({"conftest.c": "#include <absent.h>"}).attempt(*words)
    done = project.attempt("strace", "-qq", "-e", "trace=execve", "-o", "../calls", "shim", *words)
    assert (b"shim-python" in project.read("../calls")) == is_advised
    assert done.returncode == plain.returncode == 1 and done.stderr.startswith(plain.stderr)
    assert ("Install it." in str(done.stderr)) == ("advice" in settings)


@pytest.mark.parametrize("packing", ["archive", "thin archive", "script"])
@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=["whole", "relocatable"])
def test_an_input_that_gains_kernels_gets_its_runtime(project, packing, flags):
    recorded(compiled(project), LINK)
    source = "__global__ void fill() {}\nint part() { fill<<<1, 1>>>(); return 3; }\n"
    project.write({"part.cu": source}).run("nvcc", *flags, "-c", "part.cu")
    (project / "libpart.a").unlink()
    if packing == "script":
        project.write({"libpart.a": "INPUT(part.o)"})
    else:
        project.run("ar", "rcsT" if packing == "thin archive" else "rcs", "libpart.a", "part.o")
    project.run("shim", *LINK)
    assert project.attempt("./app").returncode == 3


def test_every_kind_of_device_code_has_a_mark(project):
    sycl = "__attribute__((sycl_device)) int pick() { return 1; }\n"
    project.write({"a.cu": KERNEL, "a.hip": HIP_KERNEL, "a.cpp": sycl, "b.cpp": "namespace cl::sycl { int x; }"})
    hipcc = ["hipcc", "--offload-arch=gfx906", "a.hip"]
    for words in (["nvcc", "a.cu"], hipcc, [*hipcc, "-fgpu-rdc"], [icpx(), "-fsycl", "a.cpp"], ["g++", "b.cpp"]):
        project.run("shim", *words, "-c", "-o", "a.o")
        assert not objects.inspect(str(project / "a.o"), System()).is_empty, words
        assert any(mark in project.read("a.o") for mark in objects.MARKS), words


@pytest.mark.parametrize("files", [{"shim.yaml": ""}, {"libpart.so": "INPUT(part.o)"}], ids=str)
def test_a_new_setting_or_library_brings_python_back(project, files):
    assert starts_python(recorded(compiled(project), LINK).write(files), *LINK)[0]


def test_a_failure_is_shown_once_with_its_advice(project):
    recorded(compiled(project), LINK)
    compiled(project, 'extern "C" int __cudaRegisterVar();\nint part() { return __cudaRegisterVar(); }')
    done, plain = project.attempt("shim", *LINK), project.attempt(*LINK)
    assert done.returncode == plain.returncode and done.stderr.startswith(plain.stderr + "shim:")
    assert project.counters()["uncached.link"] == 1


def test_preprocessing_prints_the_new_source_and_its_warnings_once(project):
    recorded(project.write({"main.cpp": "int a;"}), PREPROCESS)
    python, done = starts_python(project.write({"main.cpp": "int b;\n" * 30_000}), *PREPROCESS)
    assert not python and done.stdout == "int b;\n" * 30_000 and project.counters() == {"uncached.preprocess": 1}
    done, plain = (
        project.write({"main.cpp": "#warning look\nint c;"}).run("shim", *PREPROCESS),
        project.run(*PREPROCESS),
    )
    assert (done.stdout, done.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("ending", [">/dev/full", "| head -1", "2>&-", ">&-", "2>&1 | head -1"])
def test_a_broken_stream_ends_it_as_it_ends_the_plain_compiler(project, ending):
    recorded(project.write({"main.cpp": "int a;\n" * 50_000}), PREPROCESS)
    line = f'set -o pipefail; "$@" {ending}'
    done, plain = (project.attempt("bash", "-c", line, "-", *first, *PREPROCESS) for first in (["shim"], []))
    assert (done.returncode, done.stdout, done.stderr) == (plain.returncode, plain.stdout, plain.stderr)


@pytest.mark.parametrize("directive", ["#warning look", "#error look"])
def test_the_tool_runs_once_whatever_it_says(project, directive):
    env = {"DEPENDENCIES_OUTPUT": "deps"}
    recorded(project.write({"main.cpp": '#include "/dev/stdin"\n'}), PREPROCESS, given="int a;\n", env=env)
    seen = []
    for first in (["shim"], []):
        project.write({"deps": ""})
        done = project.attempt(*first, *PREPROCESS, given=f"{directive}\nint b;\n", env=env)
        seen.append((done.returncode, done.stdout, done.stderr, project.read("deps")))
    assert seen[0] == seen[1] and "look" in seen[0][2]


def hooked(project):
    """A link whose linker first runs `hook`, if there is one."""
    project.script("tools/ld", 'if [ -e hook ]; then mv hook hooked; . ./hooked; fi\nexec /usr/bin/ld "$@"')
    return [*LINK, "-Btools"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_the_linker_and_leaves_no_half_of_a_program(project, number):
    recorded(compiled(project), words := hooked(project))
    project.write({"hook": "echo half > app; echo $$ > new; mv new pid; exec sleep 60"})
    with project.start("shim", *words) as process:
        wait_until((project / "pid").exists)
        assert "python" not in os.readlink(f"/proc/{process.pid}/exe")
        process.send_signal(number)
        assert process.wait(30) == -number
    assert not is_running(int(project.read("pid"))) and not (project / "app").exists()


def test_a_killed_driver_is_a_killed_shim_with_advice(project):
    recorded(compiled(project), words := hooked(project))
    project.write({"hook": "read -r _ _ _ driver _ < /proc/$PPID/stat; kill -KILL $driver; exit 1"})
    done = project.attempt("shim", *words)
    assert done.returncode == -signal.SIGKILL and "memory" in done.stderr


def test_a_generator_waits_for_a_run_that_may_read_its_output(project):
    compiled(project).write({"a.h": "#define A 1\n", "main.cpp": '#include "a.h"\nint main() { return A; }'})
    # With a side output, the compile and the link stay one command.
    recorded(project, words := [*(word.replace("main.o", "main.cpp") for word in hooked(project)), "-fstack-usage"])
    project.write({"new.h": "#define A 2\n", "hook": "touch waiting; until [ -e done ]; do sleep 0.02; done"})
    with project.start("shim", *words) as process:
        try:
            wait_until((project / "waiting").exists)
            assert "python" not in os.readlink(f"/proc/{process.pid}/exe")
            generate = ["shim", "generate", "--out", "a.h", "--in", "new.h", "--", "cp", "new.h", "a.h"]
            assert "main.cpp" in project.fail(*generate, env={"SHIM_LOCK_TIMEOUT": 1})
        finally:
            project.write({"done": ""})
    assert project.attempt("./app").returncode == 1 and not os.listdir(project.top / "locks/compiles")

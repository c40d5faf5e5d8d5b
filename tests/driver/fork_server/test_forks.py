"""A call that a fork of `shim run`'s server answers ends as if it had started a Python of its own."""

import os
import signal
import sys

import pytest

from crosstool_shim.util import process_table
from support import is_running, wait_until

COMPILE = "gcc -Bbin/ -c a.c"
#: The assembler tells what it has inherited, and whether the server's fork is above it.
REPORT = """p=$$; while [ $p -gt 1 ]; do grep -qa fork-server /proc/$p/cmdline && : > "$TOP/forked"; p=$(cut -d' ' -f4 /proc/$p/stat); done
{ umask; pwd; ulimit -n; nice; echo "[$MARK]"; grep -e SigBlk /proc/self/status; ls /proc/$$/fd/ | grep -x 7; } > "$TOP/report"
exec as "$@"
"""


@pytest.fixture
def project(project):
    project.write({"a.c": "int a;", "bin/keep": ""}).env["TOP"] = str(project.path)
    project.script("bin/as", REPORT)
    return project


def under_run(project, line, **options):
    return project.attempt("shim", "run", "-q", "--", "bash", "-c", line, **options)


def server_of(run):
    def find():
        children = process_table.children(run.pid)
        return [each.pid for each in children if b"fork-server" in process_table.read(each.pid, "cmdline")]

    wait_until(find)
    return find()[0]


@pytest.mark.parametrize(
    ("start", "is_forked"),
    [
        ("", True),
        ("umask 027; export MARK=$'a\\xff=b' LC_ALL=C; exec 7<a.c;", True),
        ("mkdir -p d; cp -r a.c bin d; cd d;", True),
        ("exec 0<&- 1>&-;", True),
        ("set -m;", True),
        ("env --block-signal=USR1,INT", True),
        ("make -s -f /dev/stdin <<< $'all:\\n\\t$(WORDS)' WORDS=\"$0\" #", True),
        ("ulimit -n 99;", False),
        ("nice", False),
        ("setsid -w", False),
        ("taskset 1", False),
        ("LD_PRELOAD=$LD_PRELOAD:libm.so.6", False),
    ],
)
def test_the_tools_inherit_the_same_both_ways(project, start, is_forked):
    results = []
    for setting in ("off", "on"):
        env = {"SHIM_FORK_SERVER": setting, "SHIM_RECACHE": 1}
        done = project.run("shim", "run", "-q", "--", "bash", "-c", f"{start} {COMPILE}; echo $? >&2", COMPILE, env=env)
        (made,) = project.path.rglob("a.o")
        results.append((done.stderr, project.read("report"), made.stat().st_mode, made.read_bytes()))
        made.unlink()
        assert (project / "forked").exists() == (is_forked and setting == "on") or len(os.sched_getaffinity(0)) == 1
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "line",
    [
        "gcc --version; gcc -dumpmachine",
        "echo 'int a = ;' | gcc -xc -fsyntax-only -",
        "gcc -E -P <(echo VALUE) -xc -DVALUE=3 /dev/fd/8 8<<< VALUE 2>/dev/null",
        "gcc -c absent.c",
        "gcc -c a.c && gcc a.o; gcc a.o",
        "trap '' PIPE; gcc -E -dM a.c | true; echo ${PIPESTATUS[1]}",
    ],
)
def test_a_command_ends_the_same_both_ways(project, line):
    one, other = (under_run(project, line, env={"SHIM_FORK_SERVER": each}) for each in ("on", "off"))
    assert (one.returncode, one.stdout, one.stderr) == (other.returncode, other.stdout, other.stderr)


def test_each_call_reads_its_own_settings(project):
    rule = "echo 'rules: [{id: a, reason: b, add: [-Da=%s]}]' > shim.yaml; gcc -c a.c; nm a.o;"
    assert under_run(project, rule % "one" + rule % "two").stdout.split()[2::3] == ["one", "two"]


@pytest.mark.parametrize("setting", ["on", "off"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGKILL])
def test_a_signal_to_the_call_alone_ends_it_and_its_tools(project, number, setting):
    project.script("bin/as", "echo $$ > new; mv new pid; exec sleep 300")
    build = f"""import os, subprocess, time
call = subprocess.Popen({COMPILE.split()})
while not os.path.exists("pid"): time.sleep(0.01)
call.send_signal({int(number)})
print(call.wait())"""
    done = project.run("shim", "run", "-q", "--", sys.executable, "-c", build, env={"SHIM_FORK_SERVER": setting})
    assert (done.stdout, done.stderr) == (f"{-number}\n", "")
    wait_until(lambda: not is_running(int(project.read("pid"))), 20)
    assert not (project / "a.o").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("when", ["before a call", "during one"])
def test_the_build_outlives_the_server(project, number, when):
    wait = ": > waiting; until [ -e go ]; do sleep 0.01; done"
    project.script("bin/as", f'{wait}\nexec as "$@"')
    line = f"{wait if when == 'before a call' else ':'}; {COMPILE} && {COMPILE} -O2"
    with project.start("shim", "run", "-q", "--", "sh", "-c", line) as run:
        wait_until((project / "waiting").exists)
        os.kill(server := server_of(run), number)
        project.write({"go": ""})
        assert (run.communicate(), run.returncode) == (("", ""), 0)
    assert (project / "a.o").exists() and not is_running(server)


def test_it_ends_with_a_run_that_is_killed(project):
    with project.start("shim", "run", "--", "sleep", "300") as run:
        server = server_of(run)
        run.kill()
    wait_until(lambda: not is_running(server))


def test_the_server_loads_no_grpc(project):
    env = {"SHIM_REMOTE_CACHE": "grpc://127.0.0.1:1", "SHIM_REMOTE_EXECUTOR": "grpc://127.0.0.1:1"}
    line = "for n in 1 2 3; do gcc -c a.c -DN=$n; done; : > done; until [ -e go ]; do sleep 0.01; done"
    with project.start("shim", "run", "--", "sh", "-c", line, env=env) as run:
        wait_until((project / "done").exists)
        mapped = process_table.read(server_of(run), "maps")
        project.write({"go": ""})
    assert b"blake3" in mapped and b"grpc" not in mapped

"""Whatever happens to the cache, the build succeeds with the right object."""

import os
import random
import resource
import shutil
import signal
import stat
import subprocess

import pytest

import support
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store
from support import BIN, GCC, NVCC, is_running, wait_until

#: Matches the compile itself, and no probe or scan.
COMPILING = 'case " $* " in *" -### "*) ;; *" -c "*) {} ;; esac\nexec g++ "$@"'


@pytest.fixture
def expected(project):
    project.write({"main.cpp": '#include "a.h"\n#warning look\n', "a.h": "int x = 1;\n"}).run(*GCC.command())
    return project.read("main.o")


def builds_right(project, expected, **options):
    (project / "main.o").unlink(missing_ok=True)
    done = project.run("shim", *GCC.command("-MD"), **options)
    assert project.read("main.o") == expected
    assert "look" in done.stderr and "shim:" not in done.stderr
    assert not os.listdir(project.temporary)


def cache_files(project):
    return sorted(path for path in project.cache.rglob("*") if path.is_file())


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "altered": lambda path: path.write_bytes(path.read_bytes()[:-3] + b"xyz"),
    "removed": lambda path: path.unlink(),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
    "a pipe": lambda path: (path.unlink(), os.mkfifo(path)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_one_file_damaged(project, expected, damage):
    builds_right(project, expected)
    shutil.copytree(project.cache, sound := project.top / "sound")
    for path in cache_files(project):
        shutil.rmtree(project.cache)
        shutil.copytree(sound, project.cache)
        DAMAGE[damage](path)
        builds_right(project, expected)


def test_a_damaged_cache_heals(project, expected):
    builds_right(project, expected)
    for path in cache_files(project):
        DAMAGE["altered"](path)
    builds_right(project, expected)
    builds_right(project, expected)
    assert project.last("main.o").outcome == "hit"


def test_sound_files_under_each_others_names(project, expected):
    builds_right(project, expected)
    one, other = (path for path in cache_files(project) if path.suffix == ".blob")
    data = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(data)
    builds_right(project, expected)


@pytest.mark.parametrize("folder", ["/proc/no/such", "/dev/null/cache", "main.cpp"])
def test_a_cache_that_cannot_be_made(project, expected, folder):
    builds_right(project, expected, env={"SHIM_CACHE_DIR": folder})


def test_no_home(project, expected):
    builds_right(project, expected, env={"SHIM_CACHE_DIR": None, "HOME": None, "XDG_CONFIG_HOME": None})


@pytest.mark.toolchains
def test_a_read_only_cache_still_gives_hits(project, expected):
    builds_right(project, expected)
    for path in [project.cache, *project.cache.rglob("*")]:
        path.chmod(0o500 if path.is_dir() else 0o400)
    # Root ignores permissions until it gives up that power.
    humble = ["setpriv", "--bounding-set=-dac_override,-fowner"] * (os.geteuid() == 0)
    (project / "main.o").unlink()
    project.run(*humble, "strace", "-fqq", "-e", "trace=execve", "-o", "calls", "shim", *GCC.command("-MD"))
    assert project.read("calls").count(b"execve(") == 1 and project.read("main.o") == expected
    project.run(*humble, "shim", *GCC.command("-O2"))


@pytest.mark.toolchains
@pytest.mark.parametrize("call", ["write", "linkat", "rename", "mkdir", "flock"])
def test_a_full_disk_at_any_write(project, expected, call):
    for number in range(1, 12):
        shutil.rmtree(project.cache, ignore_errors=True)
        (project / "main.o").unlink(missing_ok=True)
        # Only the shim's own process is traced, so the compiler's writes succeed.
        inject = ["strace", "-qq", "-o", os.devnull, "-e", f"inject={call}:error=ENOSPC:when={number}+"]
        project.run(*inject, "shim", *GCC.command("-MD"))
        assert project.read("main.o") == expected
    builds_right(project, expected)


@pytest.mark.toolchains
@pytest.mark.parametrize("warm", [False, True])
def test_a_kill_at_any_write(project, expected, warm):
    for number in range(1, 4 if warm else 14):
        if warm:
            builds_right(project, expected)
        else:
            shutil.rmtree(project.cache, ignore_errors=True)
        (project / "main.o").unlink(missing_ok=True)
        inject = ["strace", "-qq", "-o", os.devnull, "-e", f"inject=write:signal=KILL:when={number}"]
        # The compiler holds this pipe until it has ended.
        reader, writer = os.pipe()
        project.attempt(*inject, "shim", *GCC.command("-MD"), pass_fds=[writer])
        os.close(writer)
        with open(reader) as until_all_have_ended:
            until_all_have_ended.read()
        assert not (project / "main.o").exists() or project.read("main.o") == expected
        assert set(os.listdir(project.path)) <= {"main.cpp", "a.h", "main.o", "main.d"}
        shutil.rmtree(project.temporary)
        project.temporary.mkdir()
        builds_right(project, expected)


def test_a_hit_that_cannot_be_written_leaves_no_part_of_it(project, expected):
    builds_right(project, expected)
    (project / "main.o").unlink()
    limit = len(expected) // 2
    project.attempt(
        "shim", *GCC.command("-MD"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert not (project / "main.o").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_ends_the_children_and_leaves_nothing(project, expected, number):
    (project / "main.o").unlink()
    front = support.driver(
        project, "cxx", COMPILING.format('echo part > main.o; : > "$TMPDIR/temp"; sleep 300 & echo $! > pid; wait')
    )
    with project.start("shim", front, *GCC.command()[1:]) as shim:
        wait_until(lambda: (project / "pid").exists() and project.read("pid"))
        shim.send_signal(number)
        assert shim.communicate(timeout=30) == ("", "") and shim.returncode == -number
    assert not is_running(int(project.read("pid")))
    assert not (project / "main.o").exists() and not os.listdir(project.temporary)


@pytest.mark.toolchains
def test_an_interrupt_of_nvcc_removes_its_temporary_files(project):
    project.write({"main.cu": "#include <thrust/sort.h>\n" + support.KERNEL})
    with project.start("shim", *NVCC.command()) as shim:
        wait_until(lambda: list(project.temporary.rglob("*.ii")))
        shim.terminate()
        shim.communicate(timeout=30)
    assert not os.listdir(project.temporary) and not (project / "main.o").exists()


@pytest.mark.toolchains
def test_an_interrupt_just_as_a_stage_starts_ends_that_stage(project):
    program = """
import os, pathlib, signal, sys
from crosstool_shim import entry
from crosstool_shim.util import process
watch = process.Watchdog.watch
def interrupted(self, tool):
    pathlib.Path("pid").write_text(str(tool))
    os.kill(os.getpid(), signal.SIGTERM)
    watch(self, tool)
process.Watchdog.watch = interrupted
entry.main("shim", sys.argv[1:])
"""
    project.write({"main.cu": support.KERNEL}).run("shim", *NVCC.command())
    (project / "main.o").unlink()
    project.write({"main.cu": "#include <thrust/sort.h>\n" + support.KERNEL})
    assert project.attempt(BIN / "python", "-c", program, *NVCC.command()).returncode == -signal.SIGTERM
    assert not is_running(int(project.read("pid")))
    assert not os.listdir(project.temporary) and not (project / "main.o").exists()


def test_identical_compiles_at_once_run_once(project, expected):
    # It computes while it waits, since no one waits for a holder that does nothing.
    clients = []
    with project.start("cat", stdin=subprocess.PIPE) as gate:
        front = support.driver(project, "cxx", COMPILING.format(f"while kill -0 {gate.pid} 2>&-; do :; done"))
        for number in range(6):
            clients.append(project.start("shim", front, *GCC.command(output=f"{number}.o")[1:]))
            wait_until(lambda: list(project.cache.glob("v1/locks/*")))
            if number:
                support.wait_for_retries(clients[-1], "/v1/locks/")
    assert all("look" in client.communicate()[1] and client.returncode == 0 for client in clients)
    assert project.counters()["hit"] == 5
    assert {project.read(f"{number}.o") for number in range(6)} == {expected}


def test_different_compiles_do_not_wait_for_each_other(project, expected):
    front = support.driver(
        project, "cxx", COMPILING.format('echo >> runs; until [ "$(grep -c "" runs)" = 2 ]; do sleep 0.05; done')
    )
    clients = [project.start("shim", front, *GCC.command(f"-DN={n}", output=f"{n}.o")[1:]) for n in range(2)]
    assert [(client.communicate(timeout=60), client.returncode)[1] for client in clients] == [0, 0]


def test_a_killed_holder_releases_those_who_wait(project, expected):
    front = support.driver(project, "cxx", COMPILING.format("mkdir held 2>&- && echo $$ > pid && exec sleep 300"))
    command = ["shim", front, *GCC.command()[1:]]
    with project.start(*command, stdout=None, stderr=None) as holder:
        wait_until(lambda: (project / "pid").exists() and project.read("pid"))
        with project.start(*command) as waiter:
            support.wait_for_retries(waiter, "/v1/locks/")
            holder.kill()
            waiter.communicate(timeout=60)
    assert waiter.returncode == 0 and project.read("main.o") == expected


def test_the_size_limit_holds_and_what_is_used_stays(project):
    limit, randomness = 300_000, random.Random(1)
    project.env["SHIM_CACHE_MAX_SIZE"] = str(limit)

    def build(name):
        if not (project / f"{name}.c").exists():
            project.write({f"{name}.c": f"char x[] = {{{','.join(map(str, randomness.randbytes(30_000)))}}};"})
        return project.build("gcc", "-w", "-c", f"{name}.c", "-o", f"{name}.o")

    build("favourite")
    for number in range(16):
        build(number)
        assert build("favourite") == "hit"
        assert sum(path.stat().st_size for path in cache_files(project) if path.parent.name != "v1") <= limit
    assert build(0) == "miss" and "evicted" in project.last("0.o").reasons[0]


def test_a_large_cache_is_sampled_and_keeps_its_limit(tmp_path):
    store, randomness = Store(str(tmp_path), 2_000_000, False), random.Random(2)
    names = [f"{randomness.randbytes(20).hex()}.blob" for _ in range(12_000)]
    for number, name in enumerate(names):
        store.put(name, randomness.randbytes(300))
        if number % 20 == 19:
            store.settle()
    kept = {item.name: item.size for shard in range(layout.SHARDS) for item in layout.items_in(store.folder, shard)}
    assert 1_500_000 < sum(kept.values()) <= 2_000_000
    assert kept.keys() >= set(names[-2000:]) and not kept.keys() & set(names[:2000])


def test_equal_objects_are_stored_once_and_compressed(project):
    project.write({"main.cpp": "char x[1000000] = {1};\n"})
    for flag in ("-DA", "-DB"):
        project.build(*GCC.command(flag))
    (blob,) = (path for path in cache_files(project) if path.suffix == ".blob")
    assert blob.stat().st_size < 10_000


@pytest.mark.parametrize(("shared", "others"), [("false", 0), ("true", 0o060)])
def test_the_cache_is_private_unless_shared(project, expected, shared, others):
    builds_right(project, expected, env={"SHIM_CACHE_SHARED": shared}, umask=0o022)
    assert {stat.S_IMODE(path.stat().st_mode) & 0o067 for path in [project.cache, *project.cache.rglob("*")]} == {
        others
    }


def test_killing_the_shim_alone_leaves_no_partial_object(project, expected):
    (project / "main.o").unlink()
    front = support.driver(project, "cxx", COMPILING.format("echo part > main.o; echo $$ > pid; exec sleep 300"))
    with project.start("shim", front, *GCC.command()[1:]) as shim:
        wait_until(lambda: (project / "pid").exists() and project.read("pid"))
        shim.kill()
    wait_until(lambda: not (is_running(int(project.read("pid"))) or (project / "main.o").exists()))


def test_a_shim_that_is_killed_as_its_tool_starts_leaves_no_partial_object(project, expected):
    program = """
import os, signal, sys, time
from crosstool_shim import entry
from crosstool_shim.util import process
def killed(self, tool):
    while not (os.path.exists("pid") and os.path.getsize("pid")):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGKILL)
process.Watchdog.watch = killed
entry.main("shim", sys.argv[1:])
"""
    (project / "main.o").unlink()
    front = support.driver(project, "cxx", COMPILING.format("echo part > main.o; echo $$ > pid; exec sleep 300"))
    assert project.attempt(BIN / "python", "-c", program, front, *GCC.command()[1:]).returncode == -signal.SIGKILL
    wait_until(lambda: not (is_running(int(project.read("pid"))) or (project / "main.o").exists()))


def test_an_interrupt_that_arrives_in_a_destructor_is_not_lost(project):
    program = """
import os, signal, time
from crosstool_shim.util import errors, signals
class Held:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)
signals.raise_on_stop()
try:
    Held()
    time.sleep(60)
except errors.Interrupted as interrupt:
    print(interrupt.signal_number)
"""
    done = project.run(BIN / "python", "-c", program)
    assert (done.stdout, done.stderr) == (f"{signal.SIGTERM.value}\n", "")

"""What one machine built, another with the same toolchain takes, and no other."""

import json
import os
import random
import re
import shutil

import pytest

import servers
import support
from machines import FILES, build, machine, trouble

BACK_ENDS = [servers.redis, servers.nginx, servers.s3, servers.buildbox, servers.shared_folder]


@pytest.fixture
def folder(tmp_path):
    with servers.shared_folder(tmp_path) as server:
        yield server


@pytest.mark.toolchains
@pytest.mark.parametrize("start", BACK_ENDS)
def test_a_second_machine_compiles_nothing(tmp_path, start):
    with start(tmp_path) as server:
        ci, developer, reader = (machine(tmp_path, name, server) for name in ("ci", "developer", "reader"))
        assert [build(ci), build(developer), build(developer)] == ["miss", "hit", "hit"]
        assert developer.counters()["remote.hits"] == 1
        # An older variant is found behind a newer one.
        assert build(ci.write({"inc/own.h": '#define TEXT "two"\n'})) == "miss"
        assert build(reader) == "hit"

        # Too large for a batch, and for one chunk.
        text = random.Random(0).randbytes(3 << 20).hex()
        for each, outcome in ((ci, "miss"), (developer, "hit")):
            assert build(each.write({"inc/own.h": f'#define TEXT "{text}"\n'})) == outcome

        reader.env["SHIM_REMOTE_READ_ONLY"] = "yes"
        assert [build(reader, "-O1"), build(developer, "-O1")] == ["miss", "miss"]
        assert not trouble(ci) | trouble(developer) | trouble(reader)
        assert "1 hits, 1 misses, 0 stage hits, 0 stored" in reader.printed("shim", "stats")


def programs_started(project, *words):
    project.run("strace", "-fqq", "-s200", "-e", "trace=execve", "-o", "calls", *words)
    calls = re.findall(r'execve\("[^"]*/(cudafe\+\+|cicc|ptxas|cc1plus)", (.*)', project.read("calls").decode())
    return sorted(tool for tool, rest in calls if '"-E"' not in rest)


@pytest.mark.toolchains
def test_whole_cuda_compiles_and_their_stages_are_shared(tmp_path):
    with servers.redis(tmp_path) as server:
        files = {"shim.yaml": "", "a.cu": support.KERNEL}
        ci, developer = (machine(tmp_path, name, server, files) for name in ("ci", "developer"))

        def words(project):
            return ["shim", "nvcc", "-arch=sm_80", "-c", project / "a.cu", "-o", "a.o"]

        ci.run(*words(ci))
        assert developer.build(*words(developer)[1:]) == "hit" and developer.read("a.o") == ci.read("a.o")
        assert developer.counters()["remote.round_trips"] == 3
        for each in (ci, developer):
            each.write({"a.cu": support.KERNEL.replace("ok", "edited")})
        assert programs_started(developer, *words(developer)) == ["cc1plus", "cicc", "cudafe++"]
        ci.run(*words(ci), env={"SHIM_RECACHE": 1})
        assert developer.read("a.o") == ci.read("a.o")


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", [support.CLANG, support.HIPCC, support.ICPX])
def test_each_compiler_shares(tmp_path, folder, compiler):
    # A newer HIP exports each unit's id, which only the checkouts of a named project share.
    files = {"shim.yaml": "project: sample", compiler.source: "int x;"}
    first, second = (machine(tmp_path, name, folder, files) for name in "ab")
    assert [first.build(*compiler.command()), second.build(*compiler.command())] == ["miss", "hit"]
    assert first.read("main.o") == second.read("main.o")


def with_replaced(project, path, content, *words):
    """Runs a command where one of this machine's files is another."""
    other = project.write({"other": content}) / "other"
    other.chmod(0o755)
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    project.run("unshare", "-rm", "sh", "-c", script, "-", other, path, *words)
    return project.last("main.o").outcome


@pytest.mark.toolchains
@pytest.mark.parametrize("path", ["/usr/include/stdio.h", "/usr/bin/as", "/proc/cpuinfo"])
def test_a_machine_that_differs_never_gets_the_entry(tmp_path, folder, path):
    words = ["shim", "g++", "-march=native", "-Iinc", "-c", "main.cpp", "-o", "main.o"]
    first, same, other = (machine(tmp_path, name, folder) for name in ("first", "same", "other"))
    first.run(*words)
    with open(path, "rb") as file:
        content = file.read()
    assert with_replaced(same, path, content, *words) == "hit"
    assert with_replaced(other, path, content + b"\n#define A \\\nflags : other\n", *words) == "miss"


def test_another_machines_stamps_vouch_for_nothing(tmp_path, folder):
    first = machine(tmp_path, "first", folder)
    build(first)
    shared = support.Store(folder.url, 1 << 30, False)
    (entry,) = (json.loads(shared.get(path.name)) for path in tmp_path.glob("shared cache/v1/*/*.entry"))
    assert entry["conditions"] and not any(stamp for *_, stamp in entry["conditions"])


def test_a_local_hit_asks_no_server_and_loads_no_back_end(tmp_path, folder):
    project = machine(tmp_path, "only", folder)
    build(project)
    shutil.rmtree(folder.url)
    words = ["shim-python", "g++", "-I", project / "inc", "-MD", "-c", project / "main.cpp", "-o", "main.o"]
    imported = project.run(*words, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    assert project.last("main.o").outcome == "hit" and not os.path.exists(folder.url)
    assert "crosstool_shim.execution.runner" in imported and not re.search(
        r"shared_cache|threading|socket|grpc", imported
    )


def test_a_folder_passes_its_permissions_on(tmp_path, folder):
    os.mkdir(folder.url)
    os.chmod(folder.url, 0o2775)
    build(machine(tmp_path, "first", folder), umask=0o077)
    modes = {(path.is_dir(), path.stat().st_mode & 0o7777) for path in tmp_path.glob("shared cache/**/*")}
    assert modes == {(True, 0o2775), (False, 0o664)}


def test_a_projects_folder_is_relative_to_its_file_and_can_be_turned_off(tmp_path):
    files = {**FILES, "shim.yaml": "remote:\n  cache: ../../shared\n"}
    assert [build(machine(tmp_path, name, None, files)) for name in "ab"] == ["miss", "hit"]
    assert build(machine(tmp_path, "c", None, files, SHIM_REMOTE_CACHE="OFF")) == "miss"


def test_a_back_end_that_is_not_installed_says_what_to_install(tmp_path):
    project = machine(tmp_path, "only", SHIM_REMOTE_CACHE=f"grpc://127.0.0.1:{servers.free_port()}")
    project.write({"hidden/grpc.py": "raise ModuleNotFoundError(name='grpc')"}).env["PYTHONPATH"] = "hidden"
    done = project.run("shim-python", "g++", "-Iinc", "-c", "main.cpp")
    assert done.stderr.count("crosstool-shim[grpc]") == 1 and project.last("main.o").outcome == "miss"

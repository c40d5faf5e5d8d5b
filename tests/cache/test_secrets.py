"""No variable's value is stored in the clear, and no secret follows a build into a cleared environment."""

import ctypes

import pytest

import support
import toolchains
from support import GCC

SECRET = "s3cr3t-value"
LICENSED = '[ -n "$LICENSE_TOKEN" ] || exit 9\nexec g++ "$@"'


def holders(project):
    """The files below the test's folder, apart from the project's own, that hold the secret."""
    zstd, out = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 22)
    found = []
    for path in (each for each in project.top.rglob("*") if each.is_file() and project.path not in each.parents):
        data = path.read_bytes()
        ctypes.memset(out, 0, len(out))
        zstd.ZSTD_decompress(out, ctypes.c_size_t(len(out)), data[24:], ctypes.c_size_t(len(data[24:])))
        found += [path.suffix] * (SECRET.encode() in data + out.raw)
    return found


@pytest.mark.parametrize("reader", ["a script", "a driver", "a rule"])
def test_no_stored_file_holds_a_variables_value(project, reader):
    front = {"a script": project.script, "a driver": lambda *given: support.driver(project, *given)}.get(reader)
    rule = "rules: [{id: own, reason: A test., when: {env: {LICENSE_TOKEN: 's*'}}, add: [-DA]}]"
    project.write({"main.cpp": "int a;", "shim.yaml": rule * (reader == "a rule"), "../server/x": ""})
    project.env.update({"LICENSE_TOKEN": SECRET, "SHIM_REMOTE_CACHE": project.top / "server"})
    command = [front("cxx", LICENSED) if front else "g++", *GCC.command()[1:]]
    assert [project.build(*command) for _ in range(3)] == ["miss", "hit", "hit"]
    assert holders(project) == []
    project.env["LICENSE_TOKEN"] = "another"
    assert project.build(*command) == ("hit" if reader == "a script" else "miss")


@pytest.mark.toolchains
def test_nor_a_flag_that_came_from_a_variable(project):
    for flag in ("-DKEY=another", f"-DKEY={SECRET}"):
        project.write({"main.cu": ""}).build(*support.NVCC.command(), env={"NVCC_APPEND_FLAGS": f"-O2 {flag}"})
    assert holders(project) == []
    assert "of NVCC_APPEND_FLAGS was added" in project.printed("shim", "why", "main.o")


@pytest.mark.releases
def test_an_earlier_releases_records_are_removed(project):
    project.write({"main.cpp": "int a;"}).env["LICENSE_TOKEN"] = SECRET
    command = [project.script("cxx", LICENSED), *GCC.command()[1:]]
    for _ in range(2):
        project.run(toolchains.path("release-40a112b") / "bin/shim", *command)
    assert holders(project) == [".replay"]
    project.write({"other.c": ""}).run("shim", "gcc", "-c", "other.c")
    assert holders(project) == []


@pytest.mark.parametrize(
    "env",
    [
        {"SHIM_REMOTE_TOKEN": SECRET},
        {"SHIM_REMOTE_HEADERS": f"x-api-key={SECRET}"},
        {"SHIM_REMOTE_CACHE": f"redis://:{SECRET}@127.0.0.1:9"},
        {"SHIM_NOT_A_SETTING": SECRET},
    ],
    ids=lambda env: next(iter(env)),
)
def test_a_cleared_environment_gets_no_secret_back(project, env):
    project.write({"a.c": "int a;"})
    done = project.run("shim", "run", "--", "env", "-i", "PATH=/usr/bin", "sh", "-c", "env; gcc -c a.c", env=env)
    assert SECRET not in done.stdout
    assert "1 miss" in done.stderr

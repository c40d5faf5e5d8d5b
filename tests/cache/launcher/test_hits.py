"""The C launcher answers a repeated call alone, and hands over at the least doubt."""

import os
import random
import shutil

import pytest
import zstandard

import support
from crosstool_shim.cache.local import layout
from support import BIN, GCC, REPOSITORY, starts_python

COMMAND = GCC.command("-MD", "-Iinc")


@pytest.fixture
def recorded(project):
    project.write({"main.cpp": '#include "a.h"\n#warning look\n', "inc/a.h": "int x = VALUE;", "flags": "-DVALUE=1"})
    project.write({"shim.yaml": "rules: [{id: a, reason: b, when: {env: {WANTED: '1'}}, add: [-DRULED]}]"}).run(
        "shim", *COMMAND, "@flags"
    )
    return project


@pytest.mark.toolchains
def test_a_hit_is_replayed_whole(recorded):
    expected = [recorded.read(name) for name in ("main.o", "main.d")]
    for name in ("main.o", "main.d"):
        (recorded / name).unlink()
    recorded.write({"unrelated.h": "", "inc/other.h": ""})
    python, done = starts_python(
        recorded, *COMMAND, "@flags", env={"UNRELATED": 1, "TMPDIR": "/tmp", "MAKEFLAGS": "-j2"}
    )
    assert not python and "look" in done.stderr and [recorded.read(name) for name in ("main.o", "main.d")] == expected
    assert (
        recorded.last("main.o").outcome == "hit" and recorded.counters()["hit"] == 1 and recorded.counters()["saved_ms"]
    )


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"flags": "-DVALUE=2"}, {}),
        ({"shim.yaml": ""}, {}),
        ({"../config/shim/shim.yaml": ""}, {}),
        ({"a.h": "int y;"}, {}),
        ({}, {"WANTED": 1}),
        ({}, {"CPATH": "."}),
        ({}, {"SHIM_NO_CACHE": 1}),
        ({}, {"SHIM_RECACHE": 1}),
        ({}, {"SHIM_DISABLE": 1}),
        ({}, {"SHIM_LOG": "log"}),
        ({}, {"LANG": "C"}),
        ({"../locks/generators/at-work": ""}, {}),
    ],
)
def test_anything_that_python_consulted_brings_python_back(recorded, files, env):
    assert starts_python(recorded.write(files), *COMMAND, "@flags", env=env)[0]


@pytest.mark.toolchains
@pytest.mark.parametrize("size", [1, 31, 32, 33, 64, 1000])
def test_the_launcher_tells_a_value_by_its_digest(recorded, size):
    values = ["a" * size] * 3 + ["a" * (size - 1) + "b"]
    started = [starts_python(recorded, *COMMAND, "@flags", env={"WANTED": value})[0] for value in values]
    assert started[2:] == [False, True]


@pytest.mark.parametrize("name", ["SHIM_REMOTE_READ_ONLY", "TMPDIR", "MAKEFLAGS", "SHIM_RUN_NAME"])
def test_a_variable_that_a_rule_asks_about_counts_whatever_its_name(project, name):
    rule = f"rules: [{{id: a, reason: b, when: {{env: {{{name}: '0'}}}}, add: [-DCHANGED]}}]"
    project.write({"shim.yaml": rule, "main.cpp": "#ifdef CHANGED\nint changed;\n#endif\n", "0/x": ""})
    assert [project.build(*GCC.command()) for _ in range(3)] == ["miss", "hit", "hit"]
    project.build(*GCC.command(), env={name: "0"})
    assert b"changed" in project.read("main.o")


@pytest.mark.toolchains
def test_a_touched_header_is_recorded_again(recorded):
    (recorded / "inc/a.h").touch()
    assert [starts_python(recorded, *COMMAND, "@flags")[0] for _ in range(2)] == [True, False]


@pytest.mark.toolchains
def test_a_checkout_that_only_hits_gets_its_record_at_once(project):
    first, second = (support.Project(project.top, name).write({"main.cpp": "", ".git": ""}) for name in ("a", "b"))
    assert [each.build(*COMMAND) for each in (first, second)] == ["miss", "hit"]
    assert not starts_python(second, *COMMAND)[0]


def test_a_rules_warning_is_never_lost(project):
    project.write({"main.cpp": "", "shim.yaml": "rules: [{id: a, reason: b, warn: Mind this.}]"})
    assert all("Mind this." in project.run("shim", *COMMAND).stderr for _ in range(3))


@pytest.mark.toolchains
def test_a_probe_is_handed_straight_to_the_compiler(project):
    project.run("shim", "gcc", "--version")
    python, done = starts_python(project, "gcc", "--version")
    assert (
        not python
        and done.stdout == project.run("gcc", "--version").stdout
        and project.counters()["uncached.probe"] == 2
    )


@pytest.mark.parametrize(
    "command", [GCC.command("-MD"), ["gcc", "-shared", "in.o", "-o", "main.o"]], ids=["hit", "link"]
)
def test_damaged_records_under_the_sanitizers(project, command):
    (project / "bin").mkdir()
    flags = ["-g", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    project.run("gcc", *flags, REPOSITORY / "wrapper/launcher/launcher.c", "-o", "bin/shim", "-ldl")
    (project / "bin/shim-python").symlink_to(BIN / "shim-python")
    project.write({"work/main.cpp": "#warning look\n"}).env["ASAN_OPTIONS"] = (
        "detect_leaks=0:allocator_may_return_null=1:exitcode=99"
    )
    words = [project / "bin/shim", *command]
    project.run(*GCC.command(output="in.o"), cwd="work")
    project.run(*words, cwd="work")
    (project / "work/in.o").touch()
    (project / "bin/shim-python").unlink()
    project.script("bin/shim-python", "exit 42")
    (path,) = project.cache.rglob("*.record")
    sealed, record, expected = path.read_bytes(), project.store.get(path.name), project.read("work/main.o")
    assert project.attempt(*words, cwd="work").returncode == 0
    randomness = random.Random(7)

    def damaged(data, end):
        at = randomness.randrange(end)
        return randomness.choice(
            [
                data[:at],
                data[:at] + bytes([data[at] ^ 1 << randomness.randrange(8)]) + data[at + 1 :],
                data[:at] + b"\xff" * 8 + data[at + 8 :],
            ]
        )

    # Damage on disk must be caught. Behind a sound checksum, only memory safety can be asked, and only the
    # checks are altered, so that no file of another name is written.
    checks_end = record.index(b"u" + len(str(path)).to_bytes(8, "little"))
    for round_number in range(200):
        on_disk = round_number % 3 == 0
        frame = zstandard.ZstdCompressor(write_checksum=True).compress(damaged(record, checks_end))
        path.write_bytes(damaged(sealed, len(sealed)) if on_disk else layout.seal(path.name, frame))
        (project / "work/main.o").unlink(missing_ok=True)
        done = project.attempt(*words, cwd="work")
        assert done.returncode in (0, 42), done.stderr
        assert done.returncode or project.read("work/main.o") == expected


def test_a_copy_with_no_python_beside_it_says_so(project):
    shutil.copy(BIN / "shim", project / "shim")
    assert "cannot run" in project.fail("./shim", "--version", env={"PATH": os.defpath})
    assert support.Project(project.top).printed("./shim", "--version").startswith("shim ")

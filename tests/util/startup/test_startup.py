"""The lighter forms behave as the standard library's, and a miss imports nothing slow."""

import collections
import copy
import json
import os
import pickle
import sys

import pytest
import zstandard

from crosstool_shim.model.arguments import Option
from crosstool_shim.model.statistics import Miss, Outcome
from crosstool_shim.util.startup import imports, zstd
from support import BIN

Original = collections.namedtuple("Option", Option._fields, defaults=Option._field_defaults.values())


@pytest.mark.parametrize(
    "use",
    [
        lambda kind: kind("-I"),
        lambda kind: kind("-I", 1, side_output=".x", traits=4),
        lambda kind: kind(name="-I")._replace(form=2, aliases=("a",)),
        lambda kind: kind._make(range(len(Option._fields)))._asdict(),
        lambda kind: (kind("-I", 3).form, hash(kind("-I")), json.dumps(kind("-I")), copy.deepcopy(kind("-I"))),
    ],
)
def test_a_tuple_is_a_namedtuple(use):
    assert (use(Option), repr(use(Option))) == (use(Original), repr(use(Original)))


@pytest.mark.parametrize(
    "use",
    [
        lambda: Option(),
        lambda: Option(form=1),
        lambda: Option(*range(len(Option._fields) + 1)),
        lambda: Option("-I", name="-L"),
        lambda: Option("-I", other=1),
        lambda: Option("-I")._replace(other=1),
    ],
)
def test_a_tuple_refuses_wrong_fields(use):
    with pytest.raises(TypeError):
        use()


def test_a_member_is_its_value():
    assert list(Outcome) == ["hit", "miss", "uncached"]
    assert Outcome("hit") is Outcome.HIT is pickle.loads(pickle.dumps(Outcome.HIT))
    assert (f"{Miss.FLAG}", json.dumps({Miss.FLAG: Miss.FLAG})) == ("flag", '{"flag": "flag"}')
    assert (Miss.FLAG.name, Miss.FLAG.meaning) == ("FLAG", "the flags changed")
    with pytest.raises(ValueError, match="not a valid Outcome"):
        Outcome("flag")


def test_frames_are_the_librarys_own():
    frame = zstd.compress(b"text" * 99, 3)
    assert zstandard.get_frame_parameters(frame).has_checksum
    assert zstandard.decompress(frame) == zstd.decompress(frame) == b"text" * 99


def test_bytecode_is_used_only_while_its_source_is_unchanged(project):
    project.write({"module.py": "value = 1\n"}).run(sys.executable, "-m", "compileall", "module.py")

    def find():
        return imports._Finder().find_spec("crosstool_shim.module", [str(project.path)])

    assert find().origin == str(project / "module.py")
    status = (project / "module.py").stat()
    os.utime(project / "module.py", (0, status.st_mtime + 1))
    assert find() is None
    project.write({"module.py": "value = 22\n"})
    os.utime(project / "module.py", (0, status.st_mtime))
    assert find() is None


def test_a_miss_imports_nothing_slow(project):
    words = [sys.executable, "-X", "importtime", BIN / "shim-python", "gcc", "-c", "a.c", "-o", "a.o"]
    project.write({"a.c": "int one;"}).run(*words)
    lines = project.write({"a.c": "int two;"}).run(*words).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "crosstool_shim.cache.recording" in imported and project.last("a.o").outcome == "miss"
    assert not imported & {"typing", "platform", "contextlib", "subprocess", "shutil", "filelock", "yaml", "argparse"}

"""Which names a folder lacks, whether it is listed or each name is looked up."""

import os

import pytest

from crosstool_shim.util import system
from crosstool_shim.util.system import LACKS, System

PATHS = ["here.h", "sub/a.h", "broken.h", "absent.h", "nowhere/a.h"]


@pytest.mark.parametrize("is_large", [False, True])
def test_a_large_folder_is_not_listed_and_gives_the_same_answer(project, monkeypatch, is_large):
    project.write({"include/here.h": "", "include/sub/b.h": ""})
    (project / "include/broken.h").symlink_to("gone")
    folder, listed, listdir = str(project / "include"), [], os.listdir
    monkeypatch.setattr(system, "_BYTES_PER_LOOKUP", 0 if is_large else 1 << 30)
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    reads = System()
    assert reads.possibly_in(folder, PATHS) == ["here.h", "sub/a.h", "broken.h"]
    assert reads.answers[LACKS, folder][-1] == {"absent.h", "nowhere"}
    assert (folder not in listed) == is_large

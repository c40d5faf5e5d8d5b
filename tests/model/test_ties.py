"""Which folders bind a result, and which words of a stage's key move with a checkout."""

import pytest

from crosstool_shim.cache.keys import stage_keys
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.base_dirs import ROOT, BaseDirs, moved
from crosstool_shim.model.pipeline import StageInputs, typed
from crosstool_shim.model.ties import Evidence, Tie, ties
from crosstool_shim.util.system import System

CLEAN = Evidence("/usr/bin/gcc", ["-O2"], Accesses(), {"/a/b/x.h": b"int x;"}, "/a/b/x.h:1: warning", [b"code"])


def checkout(root):
    base_dirs = BaseDirs(root, "/tmp/shim-0", "", System())
    base_dirs.adopt({ROOT: root})
    return base_dirs


def vouch(*_):
    return True


def test_a_result_is_tied_unless_its_back_end_vouches_for_it():
    assert ties(checkout("/a/b"), CLEAN) == {ROOT: Tie.INPUT}
    assert ties(checkout("/a/b"), CLEAN, lambda evidence, name, own: own != ["/a/b/x.h"]) == {ROOT: Tie.OUTPUT}
    assert ties(checkout("/a/b"), CLEAN, vouch) == {}


@pytest.mark.parametrize(
    ("fields", "tie"),
    [
        ({"words": ['-DDATA="/a/b/data"']}, Tie.INPUT),
        ({"words": ["-DTOP=/a/b"]}, Tie.INPUT),
        ({"words": ["-DOTHER=/a/bc", "-DINNER=/x-y/a/b"]}, None),
        ({"read": {"/usr/include/config.h": b'#define TOP "/a/b"'}}, Tie.INPUT),
        ({"messages": "built in /a/b."}, Tie.INPUT),
        ({"outputs": [b"x/a/b/x.h"]}, Tie.OUTPUT),
    ],
)
def test_each_route_by_which_a_path_shapes_a_result(fields, tie):
    assert ties(checkout("/a/b"), CLEAN._replace(**fields), vouch).get(ROOT) == tie


@pytest.mark.parametrize(
    ("words", "is_shared"),
    [
        ("-I{}/inc -I {}/inc --map={}=. {}/a.c", True),
        ("-DA={}/a", False),
        ("-D A={}", False),
        ("--unknown {}/a", False),
        ("--unknown={}/a", False),
    ],
)
def test_only_a_word_that_is_typed_as_a_path_moves(words, is_shared):
    def key(root):
        argv = ["/usr/bin/tool", *words.replace("{}", root).split()]
        return stage_keys(StageInputs(typed(argv, ["-I", "--map"], [f"{root}/a.c"]), (), vouch), checkout(root))

    assert (key("/a/b").portable == key("/c").portable) == is_shared
    assert key("/a/b").exact != key("/c").exact


def test_a_message_moves_only_where_a_path_starts():
    text = "/a/x \x1b[01m\x1b[K/a/x \x1b[1m/a/x -I/a/x /ab/x /1m/a/x /y-z/a/x /a"
    assert moved(text, {"/a": "/n"}) == "/n/x \x1b[01m\x1b[K/n/x \x1b[1m/n/x -I/n/x /ab/x /1m/a/x /y-z/a/x /a"

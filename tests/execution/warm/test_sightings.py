"""How much of a text is worth keeping warm, given the texts before it."""

import random

import pytest

from crosstool_shim.cache.local.store import Store
from crosstool_shim.execution.warm.pool import Parsed
from crosstool_shim.execution.warm.sightings import Sightings

BLOCK = 16 << 10
SHARED = random.Random(1).randbytes(8 * BLOCK + 100)


@pytest.fixture
def sighted(tmp_path):
    return lambda source, text: Sightings(Store(str(tmp_path), 1 << 20, False), "key", source, memoryview(text))


def made_for(sightings, offset):
    return Parsed("cicc", "a.cu", offset, "", sightings.blocks_up_to(offset), {}, 0, 0)


@pytest.mark.parametrize("own_bytes", [1, 1000, BLOCK - 101, BLOCK, 3 * BLOCK])
def test_one_files_warm_compiler_does_not_stand_in_the_way_of_a_shared_one(sighted, own_bytes):
    text = SHARED + b"a" * own_bytes
    warm = [made_for(sighted("a.cu", text), len(text))]
    sighted("b.cu", SHARED + b"b" * 10)
    assert sighted("c.cu", SHARED + b"c" * 10).repeated(warm)[0] == 8 * BLOCK


def test_texts_that_are_served_are_no_reason_for_a_shorter_one(sighted):
    warm = [made_for(sighted("a.cu", SHARED), len(SHARED))]
    sighted("b.cu", SHARED + b"b")
    assert sighted("odd.cu", SHARED[: 4 * BLOCK] + bytes(4 * BLOCK)).repeated(warm)[0] == 0

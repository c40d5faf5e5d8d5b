"""The fuzzer's seeds, and every input with which it has found a fault."""

import pytest

from fuzz import targets
from support import REPOSITORY


@pytest.mark.parametrize("name", targets.TARGETS)
def test_a_parser_refuses_only_in_its_own_way(name):
    found = [path.read_bytes() for path in (REPOSITORY / "tests/fuzz/found").glob(f"{name}-*")]
    for data in (*targets.seeds()[name], *found):
        targets.TARGETS[name](data)

from types import SimpleNamespace

import pytest

from crosstool_shim.util import file_clock
from crosstool_shim.util.file_clock import SECOND_NS, FileClock


def status(seconds, device=1):
    return SimpleNamespace(st_ctime_ns=seconds * SECOND_NS, st_dev=device)


@pytest.mark.parametrize(
    ("file", "was_settled"),
    [(status(9_990), True), (status(9_999), False), (status(1, device=2), False)],
    ids=["old", "written just before", "on a server whose clock may lag"],
)
def test_only_an_old_file_on_the_clocks_file_system_needs_no_checksum(monkeypatch, file, was_settled):
    moments = iter([status(10_000), status(20_000)])
    monkeypatch.setattr(file_clock, "new_file_in", lambda _: next(moments))
    (clock := FileClock()).stop()
    assert next(moments) and clock.was_settled(file) == was_settled

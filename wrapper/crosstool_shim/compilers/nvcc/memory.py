"""How much memory nvcc's tools take, and how they get it."""

from __future__ import annotations

import os
from collections.abc import Iterable

#: Peak memory, as seen on small files and on Thrust.
_BASE_BYTES, _BYTES_PER_INPUT_BYTE = 100 << 20, 80
#: A set `top_pad` stops glibc from raising `mmap_threshold` by itself.
_HUGE_PAGES = f"glibc.malloc.hugetlb=1:glibc.malloc.top_pad={16 << 20}:glibc.malloc.mmap_threshold={32 << 20}"
#: With a shorter text, huge pages cost more than they saved in a virtual machine.
_MIN_HUGE_PAGES_BYTES = 8_000_000


def likely_peak(inputs: Iterable[str]) -> int:
    return _BASE_BYTES + _BYTES_PER_INPUT_BYTE * sum(map(os.path.getsize, inputs))


def front_end_tuning(text_path: str) -> dict[str, str]:
    """cudafe++ reads all over a large heap, which huge pages speed up. The other tools gain little."""
    is_wanted = os.path.getsize(text_path) >= _MIN_HUGE_PAGES_BYTES and "GLIBC_TUNABLES" not in os.environ
    # With pages of 64 KiB, as on Grace, a huge page has 512 MiB.
    return {"GLIBC_TUNABLES": _HUGE_PAGES} if is_wanted and os.sysconf("SC_PAGE_SIZE") == 4096 else {}

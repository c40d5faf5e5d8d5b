"""The cache's on-disk format. docs/cache.md describes it."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator

from blake3 import blake3

from crosstool_shim.util.startup.tuples import NamedTuple

#: Enters every key. A change of format gets a new folder beside this one.
FORMAT = "v1"
#: Enters the key of every compile and stage, and is raised to retire entries that turn out to be unsound.
EPOCH = 2
#: Its keys hold no number. Its compiles' dependencies were predicted, and are confirmed before they are trusted.
FIRST_EPOCH = 1
#: Stands in each entry. An entry without it was stored before the checks of `cache.migration` were made.
REVISION = 1
SHARDS = 256
#: Results kept for one key: the same source and flags, with other headers or tools.
MAX_VARIANTS = 24
BLOB, ENTRY, INDEX, STAGE, MEMO, LAST = "blob", "entry", "index", "stage", "memo", "last"
#: Small, and what makes a miss explainable, so it outlives results.
BOOKKEEPING = (MEMO, LAST)
#: A file that marks a cache which this release, or a later one, has made or cleared. It has nothing to migrate.
FRESH = "fresh"
#: A file that marks an older cache as rid of the launcher's earlier records, which held variables' values in the clear.
SWEPT = "swept"
OLD_RECORD = ".replay"

_MAGIC = b"shim"
_CHECKSUM_BYTES = 20
_ABANDONED_SECONDS = 3600


class Item(NamedTuple):
    used: int
    size: int
    shard: int
    name: str


def seal(name: str, payload: bytes) -> bytes:
    """The name is part of the checksum, so a sound file under another name counts as damaged."""
    return _MAGIC + blake3(name.encode()).update(payload).digest(_CHECKSUM_BYTES) + payload


def unseal(name: str, data: bytes) -> bytes | None:
    payload = data[len(_MAGIC) + _CHECKSUM_BYTES :]
    checksum = blake3(os.fsencode(name)).update(payload).digest(_CHECKSUM_BYTES)
    return payload if data.startswith(_MAGIC + checksum) else None


def kind_of(name: str) -> str:
    return name.rpartition(".")[2]


def shard_folder(folder: str, shard: int) -> str:
    return f"{folder}/{shard:02x}"


def items_in(folder: str, shard: int) -> Iterator[Item]:
    """Also removes the temporary files of writers that were killed, and records that an earlier release has added."""
    try:
        with os.scandir(shard_folder(folder, shard)) as entries:
            found = list(entries)
    except OSError:
        return
    for entry in found:
        try:
            status = entry.stat(follow_symlinks=False)
            if entry.name.endswith(OLD_RECORD):
                os.unlink(entry.path)
            elif not entry.name.startswith("."):
                if not stat.S_ISDIR(status.st_mode):
                    yield Item(status.st_mtime_ns, status.st_size, shard, entry.name)
            elif abs(time.time() - status.st_mtime) > _ABANDONED_SECONDS:
                os.unlink(entry.path)
        except OSError:
            continue

"""A hit and a miss, at 1,000 entries and at 100,000"""

import functools
import itertools
import random

from benchmarks.timing import medians
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store
from support import GCC


def fill(folder, entries):
    """With as many files for each entry as a compile leaves. Returns the size."""
    store, randomness = Store(str(folder), 1 << 40, False), random.Random(0)
    for _ in range(entries):
        for kind in (layout.BLOB, layout.ENTRY, layout.INDEX, layout.LAST):
            store.put(f"{randomness.randbytes(20).hex()}.{kind}", randomness.randbytes(300))
    store.settle()
    return sum(item.size for shard in range(layout.SHARDS) for item in layout.items_in(store.folder, shard))


def run(project):
    edits = itertools.count()

    def build(env, edit):
        project.write({"main.cpp": f"#include <vector>\nint x = {next(edits) if edit else -1};\n"})
        project.run("shim", *GCC.command(), env=env)

    # Each cache is at its limit, so that misses evict.
    folders = {entries: project.top / f"cache-{entries}" for entries in (1_000, 100_000)}
    envs = {n: {"SHIM_CACHE_DIR": folder, "SHIM_CACHE_MAX_SIZE": fill(folder, n)} for n, folder in folders.items()}
    for title, edit in (("hit", False), ("miss", True)):
        small, large = medians({n: functools.partial(build, env, edit) for n, env in envs.items()}, 101).values()
        print(
            f"{title}: {small * 1000:.1f} ms at 1,000 and {large * 1000:.1f} ms at 100,000; ratio {large / small:.2f}"
        )

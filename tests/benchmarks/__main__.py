"""`make bench`, or `python -m benchmarks NAME...` for some."""

import importlib
import sys
import tempfile

from support import Project

for name in sys.argv[1:] or (
    "edits",
    "hits",
    "fresh_checkout",
    "misses",
    "bazel_hits",
    "full_build",
    "cache_size",
    "crowd",
    "generated_headers",
    "shared_cache",
    "scaling",
):
    with tempfile.TemporaryDirectory() as top:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n== {module.__doc__}", flush=True)
        module.run(Project(top))

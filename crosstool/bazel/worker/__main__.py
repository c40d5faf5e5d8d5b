"""Starts the shim on a remote worker, which has Python and none of the shim's dependencies. There is no cache."""

import os
import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("shim: this machine's python3 is too old. A remote worker needs Python 3.10 or later.")

from crosstool_shim import entry

os.environ.pop("SHIM_CACHE_DIR", None)
entry.main("shim", sys.argv[1:])

"""The ids that nvcc and clang give a translation unit, which two units of one program must not share."""

from __future__ import annotations

import os
import re
import struct

from crosstool_shim.model.job import Job
from crosstool_shim.util import elf

_ID = (
    rb"_(?:GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_\d|__cudaRegisterLinkedBinary_|__nv_static_\d|__(?:hip|cuda)_cuid_"
    rb"|__hip_(?:fatbin|gpubin_handle)_\w|(?:\.|__)(?:static|anon|intern)(?:\.|__)[0-9a-f]{8}|__omp_offloading_"
)
#: Each id holds one of these, which are far quicker to search for.
_MARKS = (b"_GLOBAL__N_", b"_INTERNAL_", b"__cuda", b"__hip_", b"__omp_", b"static", b"anon", b"intern")
#: SYCL's is in strings, which its runtime compares.
_SYCL_ID = rb"uid[0-9a-f]{16}_"
#: The toolkit's own headers export these from most files that use Thrust. One is an empty constant and the other a
#: template with no state, so it does no harm if a link merges those of two units.
_STATELESS = rb"_ZN4cuda3std\w+6ignoreE|_ZZ?N6thrust\w+22get_value_msvc2005_war\w+"


def is_exported(job: Job, output: bytes) -> bool:
    if not job.sources:
        return False
    if job.relocatable or (job.is_sycl and re.search(_SYCL_ID, output)):
        return True
    try:
        names = b"".join(names for _, names in elf.Elf(output).symbol_tables())
        may_hold_one = any(mark in names for mark in _MARKS) and re.search(_ID, names)
        return bool(may_hold_one) and any(map(_holds_id, elf.exported_names(output)))
    except (ValueError, IndexError, struct.error):
        # PTX is loaded as a module by itself. Assembly and bitcode are linked.
        is_linked = os.path.splitext(job.output or "")[1] != ".ptx" and job.stop not in ("-ptx", "-fatbin")
        return is_linked and bool(re.search(_ID, output))


def _holds_id(symbol: bytes) -> bool:
    """A second id in a stateless symbol's name belongs to one of its template arguments."""
    return len(re.findall(_ID, symbol)) > (1 if re.fullmatch(_STATELESS, symbol) else 0)

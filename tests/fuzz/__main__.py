"""`make fuzz`, or `python -m fuzz TARGET SECONDS`. An input that fails is written to fuzz/found/, and becomes a test."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["crosstool_shim"]):
    from fuzz import targets

name, seconds = sys.argv[1:]
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(targets.seeds()[name]):
        Path(corpus, str(number)).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-timeout=5", "-max_len=4096", "-verbosity=0"]
    found = f"-artifact_prefix={Path(__file__).with_name('found')}/{name}-"
    atheris.Setup([sys.argv[0], *limits, "-print_final_stats=1", found, corpus], targets.TARGETS[name])
    atheris.Fuzz()

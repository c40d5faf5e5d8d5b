"""Whether a compile names a generator's output, judged from its text."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.generation.reach import Files, Reach
from crosstool_shim.rules.patterns import source_regex
from crosstool_shim.system import files


def mention(reach: Reach, outputs: Sequence[Files]) -> bool:
    pending = [os.path.join(reach.cwd, path) for path in (*reach.sources, *reach.forced)]
    folders = [os.path.join(reach.cwd, folder) for folder in reach.folders]
    seen = set()
    while pending:
        path = pending.pop()
        if reach.any_among([path], outputs):
            return True
        if os.path.isfile(path) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            text = files.read_text(path)
            for name in re.findall(r'(?:include|embed)\w*[ \t(]*[<"]([^<>"\n\0]+)', text):
                pending += [os.path.join(folder, name) for folder in (os.path.dirname(path), *folders)]
            if re.search(r"#[ \t]*include[ \t]+\w", text) and _names_any(text, outputs):
                return True
    return False


def _names_any(text: str, outputs: Sequence[Files]) -> bool:
    """For `#include MACRO`."""
    names = (source_regex((glob or base).rpartition("/")[2]) for base, glob in outputs)
    return any(re.search(name + '[">]', text) for name in names)

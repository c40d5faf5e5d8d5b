"""The compilers, languages and options that rules may name."""

from __future__ import annotations

from crosstool_shim.compilers.gcc import OTHER
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.registry import KINDS
from crosstool_shim.model.languages import Language
from crosstool_shim.model.rules import Vocabulary

VOCABULARY = Vocabulary(
    compilers=[kind.name for kind in KINDS],
    hosts=[kind.name for kind in KINDS if (kind.macros and not kind.banner) or kind is OTHER],
    languages=[*map(str, Language), *(name for kind in KINDS for name in kind.languages)],
    option_spelled=mixed.option_spelled,
    parse=mixed.parse_plain,
)

"""How nvcc reads a value.

It splits lists at commas and undoes backslashes, and then pastes the result into a shell command. Each option
is pasted differently. `quoting` is the inverse.
"""

from __future__ import annotations

import re

from crosstool_shim.compilers.gcc.response import unescape

_ESCAPED_ITEM = r'(?s)(?:[^,"\\]+|\\.?|"(?:[^"\\]|\\.?)*(?:"|\Z))+'
_PLAIN_ITEM = r'(?:[^,"]+|"[^"]*(?:"|\Z))+'
_OPTIONS_FILE_WORD = r"""(?as)(?:[^\s"\\]+|\\.?|"(?:[^"\\]|\\.?)*(?:"|\Z))+"""
_VARIABLE_WORD = r'(?a)(?:[^\s"]+|"[^"]*(?:"|\Z))+'


def split_list(value: str, *, escapes: bool) -> list[str]:
    if escapes:
        return [unescape(item).strip() for item in re.findall(_ESCAPED_ITEM, value)]
    return [item.strip() for item in re.findall(_PLAIN_ITEM, value)]


def split_variable(text: str) -> list[str]:
    """The words of NVCC_APPEND_FLAGS. Quotes group, and stay in the word."""
    return re.findall(_VARIABLE_WORD, text)


def shell_expands(name: str, raw_value: str) -> bool:
    """Whether nvcc's shell would put something of its own, such as a variable's value, into this argument."""
    if name in ("-D", "-U"):
        return bool(re.search(r"[$`]", re.sub(r"\\.", "", unescape(raw_value))))
    if name.startswith("-X") and name != "-Xlinker":
        unquoted = re.sub(r"""\\.|'[^']*'|"([^"]*)\"""", _live_in_quotes, unescape(raw_value))
        return bool(re.search(r"[$`*?<>|;&]", unquoted))
    return "`" in raw_value or ("$" in raw_value and name in ("<input>", "-o", "-odir"))


def _live_in_quotes(piece: re.Match[str]) -> str:
    return "$" if re.search(r"(?<!\\)[$`]", piece[1] or "") else ""


def split_options_file(text: str) -> list[str]:
    """Only double quotes group. nvcc undoes the escapes first, and then drops each quote that has none left."""
    return [re.sub(r'(?<!\\)"', "", unescape(word)) for word in re.findall(_OPTIONS_FILE_WORD, text)]

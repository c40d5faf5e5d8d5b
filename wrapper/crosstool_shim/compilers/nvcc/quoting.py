"""Spells a value so that it survives nvcc's own parser, and then the shell that nvcc hands it to.

Each option is treated differently. `values` is the inverse.
"""

from __future__ import annotations

import re

from crosstool_shim.util.errors import UserError

_PLAIN = r"[\w=+./:@%-]+"


def macro(definition: str) -> str:
    """For -D and -U, which nvcc puts between double quotes. It escapes a quote itself, and trims spaces."""
    return _list_item(_in_double_quotes(definition, "\\$`"))


def shell_word(word: str) -> str:
    """For -Xcompiler, -Xptxas and -Xnvlink, which nvcc pastes in as they are."""
    return word if re.fullmatch(_PLAIN, word, re.A) else _list_item("'" + word.replace("'", "'\\''") + "'")


def linker_word(word: str) -> str:
    """For -Xlinker. nvcc escapes `$` and `'` itself, and splits at a comma outside double quotes."""
    return re.sub(
        r"""[^\w=+./:@%$'\x80-\U0010ffff-]""", lambda found: '","' if found[0] == "," else "\\" + found[0], word
    )


def can_name(path: str) -> bool:
    """Whether -I, -isystem, -include, -L or -l can carry a path."""
    return not re.search(r"""['"`\\\n]|^\s|\s$""", path)


def listed_path(path: str) -> str:
    return f'"{path}"' if "," in path else path


def output(path: str) -> str:
    """For -o, which goes between double quotes with nothing escaped."""
    return _in_double_quotes(path, "\\$`")


def check_input(path: str) -> None:
    """nvcc opens an input by its name and also gives the name to a shell, so no spelling suits both."""
    if re.search(r'[`"]|\$[\w{(@*#?$!-]|\\[\\$]', path):
        raise UserError(
            f"nvcc would hand the name {path} to a shell, which would change or run part of it. Rename the file."
        )


def _in_double_quotes(text: str, special: str) -> str:
    return re.sub(f"([{re.escape(special)}])", r"\\\1", text)


def _list_item(text: str) -> str:
    return re.sub(r'([\\,"])', r"\\\1", text)

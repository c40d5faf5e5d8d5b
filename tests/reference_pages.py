"""Writes docs/reference.md and the man page from the commands' help, the settings and the counters."""

import argparse
import re

from crosstool_shim import __version__
from crosstool_shim.cli import syntax
from crosstool_shim.model import settings, statistics

HEAD = """# Commands and counters

`make regenerate` writes this page and the man page, `shim.1`, from the commands' help.
[Using the shim](usage.md) describes the compiler commands and `--explain`.

A command exits with 0 on success, 2 for a mistake in its arguments and 1 for any other failure. A compile and `shim run` exit
with the status of what they ran.
"""
TOTALS = """## Counters

`shim stats` prints these, and `shim stats --json` gives them under these names.

| name | meaning |
|---|---|
| `hits`, `misses`, `uncacheable` | Calls served from a cache; compiled and stored; and run without the cache |
| `seconds_saved` | The time that the hits took when they were compiled |
| `stages` | [Stages](stages.md) that `ran` here, were `reused` from a cache, or ran on a `remote` worker |
| `warm` | [Warm compilers](warm.md) `made` and `used`, and the parsing skipped, as `saved_ms` |
| `remote` | The shared cache's `hits`, `stage_hits`, `misses` and `stored`. Stages that could not go to the farm (`stages_kept`) or ran again here (`stages_redone`). `round_trips`, `bytes_sent` and `bytes_received` |
| `avoidable` | For each setting, the misses that it would have avoided, and their time |
| `server_errors` | The last error of each server that is in trouble |
| `cache_dir`, `entries`, `size_bytes`, `max_size_bytes`, `evicted_files` | The local cache |
"""
GROUPS = {
    "miss_reasons": statistics.Miss,
    "uncacheable_reasons": statistics.Refusal,
    "unsplit_reasons": statistics.Unsplit,
    "cold_reasons": statistics.Cold,
    "trouble": statistics.Trouble,
}


def _commands():
    """Each one's name, description, usage, options and examples."""
    for name, parser in syntax.parsers()[1].choices.items():
        shown = [action for action in parser._actions if action.help != argparse.SUPPRESS and action.dest != "help"]
        usage = parser.usage or " ".join([parser.prog, *map(_in_usage, shown)])
        options = [(_spelling(action, ", "), action.help) for action in shown]
        yield name, parser.description, usage, options, syntax.COMMANDS[name].examples


def _spelling(action, separator):
    """argparse's own changes between Python's releases."""
    value = action.metavar or "|".join(action.choices or ())
    return f"{separator.join(action.option_strings)} {value}{'...' if action.nargs in ('*', '+') else ''}".strip()


def _in_usage(action):
    is_optional = action.nargs in ("?", "*") or not action.required
    return f"[{_spelling(action, '|')}]" if is_optional else _spelling(action, "|")


def _table(heading, rows):
    cells = ("| `{}` | {} |".format(name.replace("|", r"\|"), text) for name, text in rows)
    return [f"| {heading} | meaning |", "|---|---|", *cells, ""]


def markdown():
    lines = [HEAD]
    for name, description, usage, options, examples in _commands():
        lines += [f"## shim {name}", "", description, "", f"`{usage}`", ""]
        lines += _table("argument", options) if options else []
        lines += ["```sh", *examples, "```", ""]
    lines.append(TOTALS)
    for name, group in GROUPS.items():
        lines += [
            f"### {name}",
            "",
            group.__doc__,
            "",
            *_table("counter", [(each.value, each.meaning) for each in group]),
        ]
    return "\n".join(lines)


def _roff(text):
    return re.sub(r"(?m)^(?=[.'])", r"\\&", text.replace("\\", r"\e").replace("-", r"\-").replace("`", ""))


def _verbatim(*lines):
    return [".nf", *map(_roff, lines), ".fi"]


def _list(rows):
    return [line for term, text in rows for line in (".TP", rf"\fB{_roff(term)}\fR", _roff(text))]


def man_page():
    lines = ['.\\" `make regenerate` writes this file.', f'.TH SHIM 1 "" "shim {__version__}" "User Commands"']
    lines += [".SH NAME", r"shim \- repair, cache and speed up CUDA, HIP and SYCL compiles"]
    lines += [".SH SYNOPSIS", *_verbatim(*map(str.strip, syntax.USAGE.splitlines()))]
    for title, *text in map(str.splitlines, syntax.EPILOGUE.split("\n\n")):
        lines += [f".SH {_roff(title.rstrip(':').upper())}", *_verbatim(*map(str.strip, text))]
    lines.append(".SH COMMANDS")
    for _, description, usage, options, examples in _commands():
        lines += [f".SS {_roff(usage)}", _roff(description), *_list(options), ".PP", *_verbatim(*examples)]
    variables = [(key.variable, f"{name}: {key.meaning}") for name, key in settings.KEYS.items() if key.variable]
    lines += [".SH ENVIRONMENT", "Each overrides the setting of shim.yaml that it names.", *_list(variables)]
    files = [("shim.yaml", "A project's settings and rules."), ("~/.config/shim/shim.yaml", "Your own.")]
    lines += [".SH FILES", *_list([*files, ("~/.cache/shim", "The cache.")])]
    return "\n".join([*lines, ".SH SEE ALSO", "The manual, in the docs folder of the source.", ""])

"""Writes docs/troubleshooting.md from the advice, the rules that wait for an error, and the tables."""

import re

from crosstool_shim.compilers.installation import components, tables
from crosstool_shim.config.rules import placeholders
from crosstool_shim.model.rules import FINDINGS, PLACEHOLDERS

HEAD = """# Troubleshooting

Search this page for the text of your error. The shim prints the same advice after the failure, with your own paths and versions
in place of the words in angle brackets, and only once it has checked that the cause is there. `shim doctor` finds mixed releases, missing
packages and stale variables before any build, and [`shim inspect`](inspect.md) says why a file does not load.
Where a fix is a flag, a folder or another compiler, the shim tries it on the failed command for up to five seconds, and drops it if it changes nothing. Many failures never show, since the shim [repairs them](toolchains.md#broken-installations).

`make regenerate` writes this page from `flag_rules/`.
"""
#: For advice that is all made of what the shim finds.
FIXES = {
    "stale-variable": "Unset the variable, such as `ROCM_PATH`, or point it at an installation that exists.",
    "mixed-tools": "Put one toolkit's `bin` first on `PATH`. With pip or conda, pin all of NVIDIA's packages to one release.",
    "mixed-headers": "Drop the `-I` or the `CPATH` entry that leads to the other toolkit, or use that toolkit's nvcc.",
    "mixed-link": "Compile and link with one toolkit. Delete the objects of an earlier build.",
    "wrong-driver": "Give the file to nvcc, hipcc or icpx, or build with `CXX=shim-c++`. Name a compiler by its own path, not by a link.",
    "found-elsewhere": "Add the folder by `-I` or `-L`, or to `CPATH` or `LIBRARY_PATH`.",
    "empty-submodule": "Run `git submodule update --init --recursive`.",
    "system-package": "Install the development package, such as `python3-dev`.",
    "missing-package": "Install it in the way that the toolkit was installed. [Packages](#packages) has the names.",
    "missing-toolkit": "Install the toolkit, or add its `include` and `lib` folders to the command.",
    "missing-standard-library": "Install `libstdc++-N-dev` for the newest gcc that `clang -v` lists.",
    "removed-from-toolkit": "Use [the name that took its place](#removed-and-changed-names), or an older toolkit.",
    "removed-from-pytorch": "Use [the name that took its place](#removed-and-changed-names), or the PyTorch that the package was written for.",
    "missing-include": "Include [the header that declares it](#names-that-need-an-include), in the source or by `-include`.",
    "stray-word": "Look for a flag that lost its value or its quotes, such as a list of architectures with a space in it.",
    "indirect-library": "Add `-Wl,-rpath-link,FOLDER` to the link.",
    "undefined-symbol": "Link the library that defines it, after the objects that use it. Build all with one `_GLIBCXX_USE_CXX11_ABI`.",
    "extension-will-not-load": "Build it again against the PyTorch that imports it. [`shim inspect`](inspect.md) shows what differs.",
    "library-not-loaded": "Import the package that brings the library first, or add its folder to `LD_LIBRARY_PATH`.",
    "cmake-empty-submodule": "Run `git submodule update --init --recursive`.",
}


def text_of(advice):
    alike = {}
    for entry in advice:
        alike.setdefault((entry.say, entry.confirm if "${finding}" in entry.say else ""), []).append(entry)
    sections = [
        *map(_section, alike.values()),
        *map(_of_command, tables.read("commands")),
        _packages(),
        _removed(),
        _undeclared(),
        _needs_arch(),
    ]
    return "\n".join([HEAD, *sections])


def _fix(name, said):
    is_all_found = re.fullmatch(r"<[^<>]*>", said.strip())
    return f"\n{FIXES[name]}\n" if is_all_found else ""


def _section(entries):
    entry = entries[0]
    found = re.search(entry.error, entry.example)
    assert found, f"the example of {entry.id} does not match its error"
    meanings = {**PLACEHOLDERS, "finding": FINDINGS.get(entry.confirm)}
    said = re.sub(
        placeholders.PATTERN,
        lambda each: found[int(each[1])] or "" if each[1].isdigit() else f"<{meanings[each[1]]}>",
        entry.say,
    )
    error = "\n".join(re.sub(r"\n\[exit \d+\]", "", each.example).strip() for each in entries)
    advised = "".join(f"shim: {line}\n" for line in said.strip().splitlines())
    return f"## {', '.join(each.id for each in entries)}\n\n```text\n{error}\n{advised}```\n{_fix(entry.id, said)}"


def _of_command(row):
    found = re.search(row["error"], row["example"])
    said = row["say"].format(found[0], *found.groups(), found="<what the shim found on this machine>")
    advised = "".join(f"shim: {line}\n" for line in said.strip().splitlines())
    return f"## {row['id']}\n\nUnder `shim run`:\n\n```text\n{row['example'].strip()}\n{advised}```\n{_fix(row['id'], said)}"


def _table(title, note, head, rows):
    lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]
    return "\n".join([f"## {title}", "", note, "", *lines, ""])


def _code(names):
    return ", ".join(f"`{name}`" for name in names)


def _packages():
    rows = [
        [
            f"{row.name} {row.versions}".strip(),
            _code([*row.headers[:6], *(f"-l{name}" for name in row.libraries), *row.tools]),
            *(row.pip, row.conda, row.apt, row.debian),
        ]
        for product in tables.read("components")
        for row in components.of(product)
    ]
    note = "{release} stands for a version such as 13-0, and {major} for 13. The wheels of CUDA 12 end in -cu12, and AMD's is `rocm[devel]`."
    return _table("Packages", note, ["part", "files", "pip", "conda", "NVIDIA's or AMD's apt", "Debian"], rows)


def _removed():
    def cells(row):
        renamed = row.get("renamed", {})
        instead = f"The shim uses {_code(renamed.values())}" if renamed else row["instead"].replace("<", "\\<")
        return [_code(row.get("names") or renamed), f"{row['product']} {row['gone']}", instead]

    note = "A `*` or a `?` stands for any text or any letter."
    rows = [
        *tables.read("names")["removed"],
        *({**row, "product": "PyTorch", "gone": ""} for row in tables.read("names")["pytorch"]),
    ]
    return _table("Removed and changed names", note, ["name", "since", "instead"], map(cells, rows))


def _undeclared():
    rows = [[_code(names), f"`<{header}>`"] for header, names in tables.read("names")["undeclared"].items()]
    return _table("Names that need an include", "Other headers used to bring these in.", ["name", "header"], rows)


def _needs_arch():
    rows = [[_code(row["names"]), str(row["arch"])] for row in tables.read("names")["needs_arch"]]
    note = "`atomicAdd` needs 60 for double, 70 for half, 80 for bfloat16 and 90 for vectors."
    return _table("Names that need an architecture", note, ["name", "from"], rows)

"""Which members of its archives a link takes. Only the linker can tell, so it is asked, in a trial link."""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers.link import inputs
from crosstool_shim.compilers.link.link import Link, parse
from crosstool_shim.model.arguments import Arg, Trait
from crosstool_shim.util import archives, process
from crosstool_shim.util.scratch import Scratch

#: GNU ld names members only when it is asked twice.
_TRACING = ("--trace", "--trace", "--unresolved-symbols=ignore-all", "--noinhibit-exec")
_WRITING = r"--?(Map|dependency-file|out-implib)\b.*"
_FOR_KERNELS = ("-fsycl", "-Xsycl", "-Xs", "-Xoffload-linker")


def taken(link: Link) -> dict[str, set[str]] | None:
    """By archive. None if the linker does not say."""
    # Any object may come to need another member, with no sign that the launcher could see.
    link.system.depends_on_more("the members that the linker takes")
    kept = [arg for arg in link.args if not _is_left_out(arg, link)]
    with Scratch() as scratch, link.context.trace.undone():
        words = [*(word for flag in _TRACING for word in ("-Xlinker", flag)), "-o", scratch.path("trial")]
        command = link.driver.after([]).plan([*kept, *parse(words)])[-1].commands[-1]
        if command.files or command.copies:
            link.context.scratch.make()
            command.prepare()
        lines = os.fsdecode(process.ask(command.argv, command.env_in(scratch)).stdout).splitlines()
    return {path: _named_in(lines, path, link) for path in link.members} if lines else None


def _is_left_out(arg: Arg, link: Link) -> bool:
    writes = (
        arg.name == "-o" or arg.has(Trait.DEPFILE) or any(re.match(_WRITING, word) for word in inputs.linker_words(arg))
    )
    return writes or (link.driver.routed and arg.text.startswith(_FOR_KERNELS))


def _named_in(lines: list[str], archive: str, link: Link) -> set[str]:
    """GNU ld writes `(archive)member`, and the others `archive(member)`, or a thin one's member alone."""
    names = {name for name, _ in link.members[archive] if name}
    is_thin, found = link.system.head(archive, 8) == archives.THIN, set()
    for line in (line.removeprefix("trace: ") for line in lines if names):
        parts = re.fullmatch(r"\((.*)\)(.*)", line) or re.fullmatch(r"(.*)\((.*)\)", line)
        holder, member = parts.groups() if parts else ("", line)
        if link.system.real_path(holder) == link.system.real_path(archive) if holder else is_thin:
            found.add(os.path.basename(member))
    return {name for name in names if os.path.basename(name) in found}

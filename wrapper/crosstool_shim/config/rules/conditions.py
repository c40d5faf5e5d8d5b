"""Whether a rule's `when` holds, and if not, why."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence

from crosstool_shim.config.rules import patterns
from crosstool_shim.config.rules.facts import Facts
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.job import Job
from crosstool_shim.util import versions
from crosstool_shim.util.globs import source_regex
from crosstool_shim.util.startup.hints import Any


class Situation:
    """One command, as the rules have left it so far."""

    def __init__(self, job: Job, facts: Facts, lines: list[str] | None = None, finding: str = "") -> None:
        self.job = job
        self.facts = facts
        self.finding = finding
        self.matcher = patterns.Matcher(job.args, lines)

    def spliced(self, splices: Sequence[tuple[int, int, list[Arg]]]) -> Situation:
        """Each is a start, an end, and what stands in place of those arguments. They are in order."""
        old_args, old_lines = self.job.args, self.matcher.lines
        args: list[Arg] = []
        lines: list[str] = []
        done = 0
        for start, end, new in (*splices, (len(old_args), len(old_args), [])):
            args += [*old_args[done:start], *new]
            lines += [*old_lines[done:start], *patterns.lines_of(new)]
            done = end
        removed = [arg for start, end, _ in splices for arg in old_args[start:end]]
        job = self.job.edited(args, removed, [arg for *_, new in splices for arg in new])
        return Situation(job, self.facts, lines, self.finding)


#: Takes the condition's value. Returns nothing if it holds, and otherwise what was found in its place.
Check = Callable[[Any, Situation], str]


def first_unmet(conditions: Mapping[str, Any], situation: Situation) -> str:
    for name, check in CHECKS.items():
        if name in conditions and (found := check(conditions[name], situation)):
            return f"{name}: {found}"
    return ""


def _one_of(wanted: list[str], found: Collection[str]) -> str:
    if any(name in found for name in wanted):
        return ""
    return f"wants {' or '.join(wanted)}, and this is {' and '.join(sorted(found)) or 'none'}"


def _version(fact: str) -> Check:
    def check(ranges: list[str], situation: Situation) -> str:
        version = situation.facts.fact(fact, situation.job)
        if any(versions.within(version, versions.comparisons(text)) for text in ranges):
            return ""
        return f"wants {' or '.join(ranges)}, and this is {version or 'unknown'}"

    return check


def _source(globs: list[list[str]], situation: Situation) -> str:
    paths = [source.words[0] for source in situation.job.sources]
    alias = situation.facts.context.settings.working_folder_alias

    def aliased(path: str) -> str:
        return os.path.normpath(os.path.join(alias or os.getcwd(), path))

    for resolve in (os.path.abspath, aliased, situation.facts.system.real_path):
        if any(re.fullmatch(regex, resolve(path), re.S) for _, regex in globs for path in paths):
            return ""
    wanted = " or ".join(written for written, _ in globs)
    return f"wants {wanted}, and this is {', '.join(map(os.path.abspath, paths)) or 'a command with no source'}"


def _arch(globs: list[str], situation: Situation) -> str:
    archs = situation.facts.archs(situation.job)
    names = [name for arch in archs for name in (arch, arch.partition(":")[0])]
    if any(re.fullmatch(source_regex(glob), name) for glob in globs for name in names):
        return ""
    return f"wants {' or '.join(globs)}, and this is {', '.join(archs) or 'the default'}"


def _all_flags(wanted: list[Any], situation: Situation) -> str:
    return next((f"{pattern[0]} is absent" for pattern in wanted if not situation.matcher.has(pattern)), "")


def _any_flag(wanted: list[Any], situation: Situation) -> str:
    return (
        "" if any(map(situation.matcher.has, wanted)) else f"none of {', '.join(each[0] for each in wanted)} is given"
    )


def _no_flag(unwanted: list[Any], situation: Situation) -> str:
    return next((f"{pattern[0]} is given" for pattern in unwanted if situation.matcher.has(pattern)), "")


def _env(wanted: dict[str, str], situation: Situation) -> str:
    for name, glob in wanted.items():
        value = situation.facts.system.variable(name)
        if not re.fullmatch(".*".join(map(re.escape, glob.split("*"))), value, re.S):
            return f"wants {name} to be {glob or 'unset'}, and it is {'something else' if value else 'unset'}"
    return ""


def _switch(fact: str) -> Check:
    def check(wanted: bool, situation: Situation) -> str:
        found = bool(situation.facts.fact(fact, situation.job))
        return "" if found == wanted else f"wants {str(wanted).lower()}, and this is {str(found).lower()}"

    return check


def _fails(probe: dict[str, str], situation: Situation) -> str:
    errors = situation.facts.errors_from(probe["code"], probe.get("define", ""), situation.job)
    if re.search(probe["error"], errors):
        return ""
    return "the probe fails in another way" if errors else "the probe compiles, so this toolchain does not need it"


#: Cheapest first: the later ones may start a compiler, once.
CHECKS: dict[str, Check] = {
    "compiler": lambda wanted, situation: _one_of(wanted, situation.facts.compiler_names()),
    "phase": lambda wanted, situation: _one_of(wanted, situation.job.phases),
    "language": lambda wanted, situation: _one_of(wanted, situation.facts.languages(situation.job)),
    "map_paths": _switch("map_paths"),
    "env": _env,
    "source": _source,
    "flags": _all_flags,
    "any_flag": _any_flag,
    "no_flag": _no_flag,
    "arch": _arch,
    "hip_platform": lambda wanted, situation: _one_of(wanted, {situation.facts.fact("hip_platform", situation.job)}),
    "version": _version("version"),
    "host": lambda wanted, situation: _one_of(wanted, {situation.facts.fact("host_family", situation.job)}),
    "host_version": _version("host_version"),
    "libc": _version("libc"),
    "gpu": _switch("gpu"),
    "fails": _fails,
}

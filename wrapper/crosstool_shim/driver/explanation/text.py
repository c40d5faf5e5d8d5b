"""An explanation for people."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from crosstool_shim.driver.explanation.record import Record


def lines(record: Record) -> Iterator[str]:
    yield "Command in"
    yield f"  {shlex.join(record['input'])}"
    yield f"  in {record['cwd']}, with {' and '.join(record['settings_files']) or 'no settings file'}"
    yield "\nToolchain"
    for choice in record["toolchain"]:
        version = f" {choice['version']}" if choice["version"] else ""
        yield f"  {choice['role']}: {choice['path']}{version} ({choice['why']})"
    yield "\nChanges"
    for change in record["changes"]:
        yield from change_lines(change)
    if not record["changes"]:
        yield "  none"
    if record["waiting"]:
        yield "\nOnly after a failure"
    for change in record["waiting"]:
        yield from change_lines(change) if change["before"] or change["after"] else [f"  {_why(change)}"]
    for warning in record["warnings"]:
        yield f"\n{warning}"
    if record.get("generators"):
        yield "\nGenerators"
    for each in record.get("generators", ()):
        yield f"  {each['output']} ({each['source']}): {shlex.join(each['argv'])}"
        verdict = "would run" if each["would_run"] else "would not run"
        yield f"      needed because {each['needed_because']}; {verdict}: {each['why']}"
    yield "\nCommands out"
    heading = ""
    for command in record["commands"]:
        previous, heading = heading, _one_line(f"  # {command['step']} ({command['cache']})")
        if heading != previous:
            yield heading
        yield from (f"  {line}" for line in _shell_lines(command))


def change_lines(change: Record) -> Iterator[str]:
    before, after = (_shown(change[side]) for side in ("before", "after"))
    yield f"  {before}  ->  {after}" if before and after else f"  add {after}" if after else f"  remove {before}"
    yield f"      {_why(change)}"


def _why(change: Record) -> str:
    kind = "waits" if "error" in change else change["class"]
    return f"{change['rule']} [{kind}] ({change['source']}): {change['reason']}"


def _shown(words: list[str]) -> str:
    return " ".join(word if word.startswith("(") and word.endswith(")") else shlex.quote(word) for word in words)


def _shell_lines(command: Record) -> Iterator[str]:
    for path, text in command["files"].items():
        yield f"printf '%s\\n' {shlex.join(text.splitlines())} > {shlex.quote(path)}"
    for path, original in command["copies"].items():
        yield shlex.join(["cp", "--", original, path])
    for path, (archive, name) in command["members"].items():
        yield f"{shlex.join(['ar', 'p', archive, name])} > {shlex.quote(path)}"
    assignments = [f"{name}={shlex.quote(value)}" for name, value in command["env"].items()]
    yield " ".join([*assignments, shlex.join(command["argv"])])


def _one_line(text: str) -> str:
    """A line break in a file's name would end the comment, and what follows would run when pasted."""
    return " ".join(text.splitlines())

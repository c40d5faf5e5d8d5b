"""The source uses a name that this toolchain lacks: it was removed, needs an include, or needs a newer GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator

from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.installation import tables
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.model.languages import Language
from crosstool_shim.util import versions
from crosstool_shim.util.startup.hints import Any

_MAX_NAMED = 4
_LAST_RELEASES = {"CUDA 12.0": "CUDA 11.8", "CUDA 13.0": "CUDA 12.9", "ROCm 6.0": "ROCm 5.7", "ROCm 7.0": "ROCm 6.4"}


def renamed(failure: Failure) -> str:
    return "\0".join(f"-D{name}={row['renamed'][name]}" for name, row, _ in _removed(failure) if "renamed" in row)


def removed(failure: Failure) -> str:
    lines, first_gone = {}, ""
    for name, row, installation in _removed(failure):
        gone = f"{installation.product} {row['gone']}"
        first_gone = min(first_gone or gone, gone)
        instead = row.get("instead") or f"Use {row['renamed'][name]}"
        lines[instead] = f"{name} was {'changed' if 'error' in row else 'removed'} in {gone}. {instead}."
    if not lines:
        return ""
    setting = "SHIM_NVCC" if first_gone.startswith(Product.CUDA) else "SHIM_HIPCC"
    # Under `shim run` the build names its compiler, and that one runs.
    how = "Point the build at that toolkit" if failure.system.is_under_run() else f"{setting} chooses a toolkit"
    last = f"{_LAST_RELEASES[first_gone]} still builds the code as it is. {how}."
    return "\n".join([*list(lines.values())[:_MAX_NAMED], last])


def undeclared(failure: Failure) -> str:
    languages = failure.facts.languages(failure.job)
    is_c = languages == {Language.C}
    headers = {
        f"{header[1:]}.h" if is_c else header: name
        for name in reversed(failure.undefined)
        for header, names in dict(_table("undeclared", failure)).items()
        if tables.matches(name, names)
        and not re.search(f'"{re.escape(name)}" is undefined in device code', failure.text)
    }
    if not headers or not languages:
        return ""
    wanted = sorted(headers)[:_MAX_NAMED]
    told = [f"{headers[header]} needs #include <{header}>." for header in wanted]
    flags = ", ".join(f"-include, {header}" for header in wanted)
    rule = f"{{id: more-includes, reason: The code needs them., when: {{language: {min(languages)}}}, add: [{flags}]}}"
    return failure.tried(
        f"{' '.join(told)} Newer libraries bring in fewer headers than old ones did.\n"
        f"Add that to the source, or put this in shim.yaml:\n  rules: [{rule}]",
        [word for header in wanted for word in ("-include", header)],
    )


def needs_arch(failure: Failure) -> str:
    if Language.CUDA not in failure.facts.languages(failure.job):
        return ""
    needs = [(row["arch"], name) for row in _table("needs_arch", failure) for name in _named(row, failure)]
    stated = re.findall(
        r"(?:only (?:supported|allowed) for|architecture) (?:architecture )?(?:sm|compute)_(\d+) (?:and|or) ",
        failure.text,
    )
    arch, name = max([*needs, *((int(each), "The code") for each in stated)], default=(0, ""))
    lowest = _lowest_arch(failure)
    return f"{name} needs architecture {arch} or later, and this builds for {lowest}." if 0 < lowest < arch else ""


def _lowest_arch(failure: Failure) -> int:
    """0 if it can't be told."""
    if named := failure.facts.archs(failure.job):
        supported = failure.facts.fact("supported_archs", failure.job)
        numbers = re.findall(r"\d+", supported if named[0].startswith("all") else " ".join(named))
        return min(map(int, numbers), default=0)
    installation = failure.installation(Product.CUDA)
    return 75 if installation and versions.parse(installation.version) >= (13,) else 52


def _removed(failure: Failure) -> Iterator[tuple[str, dict[str, Any], Installation]]:
    for row in _table("removed", failure):
        if row["product"] in failure.products and (names := _named(row, failure)):
            installation = failure.installation(Product(row["product"]))
            if installation and versions.parse(installation.version) >= versions.parse(row["gone"]):
                yield from ((name, row, installation) for name in names)


def _table(name: str, failure: Failure) -> Any:
    """A configure script asks which names exist, and must get the plain answer."""
    return [] if failure.is_configure_probe else tables.read("names")[name]


def _named(row: dict[str, Any], failure: Failure) -> list[str]:
    """Those of a row's names that the failure is about."""
    if "error" in row:
        quoted = " ".join(error for error in failure.errors if re.search(row["error"], error))
        return [name for name in row["names"] if re.search(rf"\b{name}(_v\d)?\b", quoted)]
    patterns = row.get("names") or row["renamed"]
    return [name for name in (*failure.undefined, *failure.missing_headers) if tables.matches(name, patterns)]


def removed_from_pytorch(failure: Failure) -> str:
    is_pytorchs = any(failure.system.is_folder(f"{folder}/ATen") for folder in failure.named_folders)
    rows = _table("pytorch", failure) if is_pytorchs else []
    named = ((row, name) for row in rows for name in reversed(_named(row, failure)))
    told = {row["instead"]: f"{'changed' if 'error' in row else 'removed'} {name}" for row, name in named}
    return "\n".join([f"PyTorch has {event}. {instead}." for instead, event in told.items()][:_MAX_NAMED])

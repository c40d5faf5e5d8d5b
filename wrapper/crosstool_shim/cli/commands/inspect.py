"""`shim inspect`."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from crosstool_shim.cli import output
from crosstool_shim.cli.report.builds import printable
from crosstool_shim.compilers.detect import gpus
from crosstool_shim.compilers.loading import gpu_code, python
from crosstool_shim.compilers.loading.binary import Binary
from crosstool_shim.compilers.loading.linkage import Linkage
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.util import archives, elf, files
from crosstool_shim.util.errors import UserError

MAX_WHEEL_BYTES = 32 << 30
_UNUSABLE = 2


def run(options: Namespace) -> int:
    inspector = _Inspector(options)
    reports = [report for path in options.files for report in inspector.of_path(path)]
    is_well = not any(report["problems"] for report in reports)
    if options.json:
        about = {"python": inspector.python.program if inspector.python else None, "driver": inspector.driver or None}
        output.print_json({"ok": is_well, **about, "files": reports})
    else:
        output.print_lines(printable(line) for report in reports for line in _lines(report))
    return int(not is_well)


class _Inspector:
    def __init__(self, options: Namespace) -> None:
        context = Context(load_settings())
        self._system, self._is_python_named = context.system, bool(options.python)
        try:
            self._gpus = gpus.named_by(options.archs, context.memo)
        except ValueError as error:
            raise UserError(f"--archs: {error}.", _UNUSABLE) from None
        if options.driver and not re.fullmatch(r"\d\d?\.\d\d?", options.driver):
            raise UserError("--driver takes the CUDA release that nvidia-smi shows, such as 12.4.", _UNUSABLE)
        self.driver = options.driver or (gpu_code.driver_release() if options.archs == "native" else "")
        self.python = python.at(shutil.which(options.python) or options.python) if options.python else python.on_path()
        if options.python and not self.python:
            raise UserError(f"--python: cannot run {options.python}. Name a Python's program.", _UNUSABLE)

    def of_path(self, path: str) -> Iterator[dict[str, Any]]:
        try:
            if not os.path.isfile(path):
                raise ValueError("is no file" if os.path.exists(path) else "does not exist")
            start = files.head(path, 8)
            if start.startswith(b"PK") or start == archives.REGULAR:
                with tempfile.TemporaryDirectory() as folder:
                    yield from self._of_members(path, folder)
            else:
                yield self._report(path, path)
        except (ValueError, OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            why = str(error) if isinstance(error, ValueError) else f"can't be read ({error})"
            raise UserError(
                f"{printable(path)} {why}. Name a program, a library, an object or a wheel.", _UNUSABLE
            ) from None

    def _of_members(self, path: str, folder: str) -> Iterator[dict[str, Any]]:
        members = _unpack_wheel(path, folder) if files.head(path, 2) == b"PK" else _unpack_archive(path, folder)
        if not members:
            yield {"file": path, "kind": "no compiled code", "problems": []}
        moves = {folder: self.python.packages} if self.python else {}
        for name, place in members.items():
            yield self._report(f"{path}:{name}", place, moves, [os.path.basename(each) for each in members])

    def _report(
        self, name: str, path: str, moves: Mapping[str, Sequence[str]] | None = None, beside: Sequence[str] = ()
    ) -> dict[str, Any]:
        file = Binary(os.path.abspath(path))
        code = gpu_code.GpuCode(file)
        verdicts = list(code.verdicts(self._gpus, self.driver))
        kind = "program" if file.interpreter else "Python extension" if file.is_extension else "library"
        kind = "object" if file.is_object else kind if file.has_section(".dynamic") else "program"
        # A wheel's library is loaded by its extension, which is checked with all that it needs.
        is_checked = (
            not (file.is_object or (beside and kind == "library")) and file.machine == Binary("/proc/self/exe").machine
        )
        is_pythons = (
            file.is_extension or self._is_python_named or any(re.match("lib(torch|c10)", each) for each in file.needed)
        )
        linkage = Linkage(file, self.python if is_pythons else None, self._system, moves=moves) if is_checked else None
        problems = [*(linkage.problems(built=beside) if linkage else ()), *(each for _, _, each in verdicts if each)]
        return {
            "file": name,
            "kind": kind,
            "cuda": [f"sm_{each}" for each in code.cuda],
            "ptx": [f"compute_{each}" for each in code.ptx],
            "hip": code.hip,
            "cuda_release": code.release or None,
            "gpus": {gpu: how for gpu, how, _ in verdicts},
            "loading_checked": is_checked,
            "supplied": linkage.supplied if linkage else {},
            "problems": [problem._asdict() for problem in problems],
        }


def _unpack_wheel(path: str, folder: str) -> dict[str, str]:
    with zipfile.ZipFile(path) as wheel:
        members = [each for each in wheel.infolist() if wheel.open(each).read(len(elf.MAGIC)) == elf.MAGIC]
        if sum(each.file_size for each in members) > MAX_WHEEL_BYTES:
            raise ValueError(f"holds more than {MAX_WHEEL_BYTES >> 30} GiB of compiled code")
        return {each.filename: wheel.extract(each, folder) for each in members}


def _unpack_archive(path: str, folder: str) -> dict[str, str]:
    data, places = files.read(path), dict[str, str]()
    for number, (name, start, size) in enumerate(archives.members(data)):
        if data.startswith(elf.MAGIC, start):
            files.write(places.setdefault(name, f"{folder}/{number}.o"), data[start : start + size])
    return places


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['file']}: {report['kind']}"
    if "cuda" not in report:
        return
    code = ", ".join([*report["cuda"], *report["hip"], *(f"PTX {each}" for each in report["ptx"])])
    yield f"  GPU code: {code or 'none'}" + (f" (CUDA {report['cuda_release']})" if report["cuda_release"] else "")
    if code and not report["gpus"]:
        yield "  No GPU was found here. --archs checks it for others."
    yield from (f"  Runs on {gpu}: {how}" for gpu, how in report["gpus"].items())
    for source in dict.fromkeys(report["supplied"].values()):
        names = (name for name, supplier in report["supplied"].items() if supplier == source)
        yield f"  Needs {source} first, for {', '.join(names)}"
    for problem in report["problems"]:
        yield f"  Problem: {problem['cause']}."
        yield from (f"    {line}" for line in problem["fix"].splitlines())
    if report["loading_checked"] and all(problem["kind"] in ("gpu", "driver") for problem in report["problems"]):
        yield "  Each library and symbol that it needs is there."

"""The checks that `confirm:` names."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from crosstool_shim.compilers.diagnosis import aged, drivers, elsewhere, flags, missing, mixed, symbols, trial
from crosstool_shim.compilers.diagnosis.failure import Failure
from crosstool_shim.compilers.installation import in_use
from crosstool_shim.util.errors import UserError

CHECKS: dict[str, Callable[[Failure], str]] = {
    "header-in-toolkit": missing.header_in_toolkit,
    "device-libraries": missing.device_libraries,
    "hip-platform": missing.hip_platform,
    "renamed": aged.renamed,
    "found-elsewhere": lambda failure: "" if _has_another_cause(failure) else elsewhere.found(failure),
    "empty-submodule": elsewhere.submodule,
    "system-package": elsewhere.system_package,
    "undefined-symbol": lambda failure: "" if any(mixed.link(failure)) else symbols.undefined(failure),
    "indirect-library": lambda failure: "" if any(mixed.link(failure)) else symbols.indirect_library(failure),
    "wrong-driver": drivers.wrong_driver,
    "removed-from-pytorch": aged.removed_from_pytorch,
    "missing-package": lambda failure: _unless_elsewhere(missing.package(failure), failure),
    "missing-toolkit": lambda failure: _unless_elsewhere(missing.toolkit(failure), failure),
    "missing-standard-library": missing.standard_library,
    "stale-variable": missing.stale_variable,
    "mixed-tools": lambda failure: next(mixed.tools(failure), ""),
    "mixed-headers": lambda failure: "\n".join(mixed.headers(failure)),
    "mixed-link": lambda failure: next(mixed.link(failure), ""),
    "removed": aged.removed,
    "undeclared": aged.undeclared,
    "needs-arch": aged.needs_arch,
    "unknown-arch": flags.unknown_arch,
    "host-too-new": flags.host_too_new,
    "older-standard": flags.older_standard,
    "half-macros": flags.half_macros,
    "from-nvcc": flags.from_nvcc,
    "stray-word": flags.stray_word,
    "device-code-size": flags.device_code_size,
    "kernel-template": flags.kernel_template,
    "toolchain-fault": lambda failure: _if_doctor_agrees(missing.toolchain_fault(failure), failure),
}


def _has_another_cause(failure: Failure) -> bool:
    return bool(aged.removed_from_pytorch(failure) or aged.removed(failure) or "sycl.hpp" in failure.text)


def _unless_elsewhere(advice: str, failure: Failure) -> str:
    return "" if not advice or elsewhere.is_explained(failure) else advice


def _if_doctor_agrees(fault: str, failure: Failure) -> str:
    """`shim doctor` looks at the installation, and builds a small program."""
    is_broken = fault and (
        any(before_any_build(failure))
        or trial.fails_on_any_program(failure.compiler, failure.facts.languages(failure.job), failure.facts.rule_env)
    )
    return fault if is_broken else ""


def look_into(name: str, failure: Failure) -> str:
    try:
        return CHECKS[name](failure)
    except (OSError, ImportError, UserError):
        return ""  # A tool that it asks is broken too, or this is a remote worker, which lacks the tables.


def before_any_build(command: Failure) -> Iterator[str]:
    """What is wrong with the installation of a command's compiler, whether or not that command would fail."""
    if not (installation := in_use.of_compiler(command.compiler, command.context)):
        return
    yield from mixed.tools(command)
    yield from mixed.headers(command)
    yield from mixed.variables(command)
    yield from (f"{name} is {value}, which {lacks}." for name, value, lacks in missing.stale_variables(command))
    yield from missing.core_packages(installation)

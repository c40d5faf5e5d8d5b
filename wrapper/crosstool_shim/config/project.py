"""What tells one project from another, wherever it is checked out."""

from __future__ import annotations

import os
import re

from crosstool_shim.model.base_dirs import BUILD, OF_CHECKOUT, SCRATCH, BaseDirs
from crosstool_shim.model.settings import Settings

#: A file at the root, the part of it that describes the package, and how a field is written there.
_PACKAGE_FILES = (
    ("PKG-INFO", r"(?s)\A(.*?)(?:\n\r?\n|\Z)", r"(?mi)^{}: *(\S+)"),
    ("pyproject.toml", r"(?ms)^\W?\[project\](.*?)(?:^\[|\Z)", r"""(?m)^ *{} *= *["']([^"'\n]+)"""),
    ("MODULE.bazel", r"(?ms)^\W?module\((.*?)\)", r"""\b{} *= *["']([^"'\n]+)"""),
)


def name_of(settings: Settings) -> str:
    """The `project` setting, or else a package's name and version. Empty if there is neither."""
    if named := settings.text("project"):
        return named
    for name, part, field in _PACKAGE_FILES if settings.text("root") else ():
        section = re.search(part, settings.system.read_text(f"{settings.text('root')}/{name}"))
        values = [re.search(field.format(each), section[1] if section else "") for each in ("name", "version")]
        if all(values):
            return " ".join(value[1] for value in values if value)
    return ""


def unit(source: str, output: str, settings: Settings, base_dirs: BaseDirs) -> str:
    """Tells a translation unit from every other. It is the same in another checkout only of a project with a name."""
    source, output = (os.path.normpath(os.path.join(base_dirs.cwd, path)) for path in (source, output))
    if base_dirs.portable(output).startswith(SCRATCH):
        output = base_dirs.portable(output)
    project = name_of(settings)
    if not base_dirs.root or not (project or settings.has_sandbox_root):
        return f"{source} to {output}"

    def relative(path: str) -> str:
        portable = base_dirs.portable(path)
        if portable.startswith(BUILD) and base_dirs.has_temporary_build:
            return portable
        return os.path.relpath(path, base_dirs.root) if portable.startswith(OF_CHECKOUT) else path

    if project:
        return f"{relative(source)} to {relative(output)} in the project {project}"
    # A sandbox links to the source in its workspace.
    return f"{settings.system.real_path(source)} to {relative(output)}"

"""Which package of a split toolkit has a file, and the command that installs it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Sequence

from crosstool_shim.compilers.installation import system_packages, tables
from crosstool_shim.compilers.installation.layout import Installation, Product
from crosstool_shim.util import versions
from crosstool_shim.util.startup.tuples import NamedTuple

_DPKG = "/var/lib/dpkg/info"
#: AMD's wheels are not on PyPI. ROCm 7 has one index, and later releases another.
_ROCM_7_INDEX, _ROCM_INDEX = "https://repo.amd.com/rocm/whl-multi-arch/", "https://stable.repo.amd.com/rocm/whl-next/"


class Component(NamedTuple):
    """A row of components.yaml."""

    name: str
    versions: str = ""
    headers: Sequence[str] = ()
    libraries: Sequence[str] = ()
    tools: Sequence[str] = ()
    static: bool = False
    pip: str = ""
    extra: str = ""
    conda: str = ""
    apt: str = ""
    amdrocm: str = ""
    debian: str = ""


Lookup = Callable[[str, Product, str], Component | None]


def of(product: Product, version: str = "") -> list[Component]:
    rows = [Component(**row) for row in tables.read("components")[product]]
    twins = [
        row._replace(
            headers=(),
            libraries=[f"{name}_static" for name in row.libraries],
            pip="",
            conda=row.conda.replace("-dev", "-static"),
        )
        for row in rows
        if row.static
    ]
    return [
        row
        for row in (*rows, *twins)
        if not (row.versions and version) or versions.within(version, versions.comparisons(row.versions))
    ]


def with_header(name: str, product: Product, version: str = "") -> Component | None:
    return next((row for row in of(product, version) if tables.matches(name, row.headers)), None)


def with_library(name: str, product: Product, version: str = "") -> Component | None:
    return next((row for row in of(product, version) if name in row.libraries), None)


def with_tool(name: str, product: Product, version: str = "") -> Component | None:
    return next((row for row in of(product, version) if name in row.tools), None)


def how_to_install(component: Component, installation: Installation) -> str:
    """A sentence, and a command on a line of its own, for the way in which the rest was installed."""
    if installation.site_packages:
        command, way = _with_pip(component, installation), "pip"
    elif installation.is_conda:
        command, way = _with_conda(component, installation), "conda"
    else:
        command, way = _with_system(component, installation), "The distribution"
    if command:
        return f"This installs the version that fits:\n  {command}"
    others = {"conda": component.conda, "apt": _filled(component.apt, installation)}
    elsewhere = " and ".join(f"{names} with {name}" for name, names in others.items() if names)
    return f"{way} has no package with it. In a toolkit that was installed otherwise, it is {elsewhere}."


def _with_pip(component: Component, installation: Installation) -> str:
    version, system = installation.version, installation.system
    pin = f"=={version}.*" if version else ""
    if installation.product is Product.ROCM:
        # HIP's own version is not always that of its wheels.
        release = installation.packages().get("rocm-sdk-core", "")
        index = _ROCM_7_INDEX if (release or version).startswith("7.") else _ROCM_INDEX
        wanted = ["--index-url", index, f"rocm[devel,libraries]{f'=={release}' if release else pin}"]
    elif not component.pip:
        return ""
    elif "{" in component.pip:
        wanted = [_filled(component.pip, installation)]
    else:
        major = versions.parse(version)[:1]
        wheel = f"{component.pip}-cu{major[0]}" if major and major < (13,) else component.pip
        wanted = [wheel, f"cuda-toolkit[{component.extra}]{pin}"] if component.extra else [wheel + pin]
    prefix = re.sub(r"/lib(64)?/python[^/]*/site-packages\Z", "", installation.site_packages)
    if not system.is_executable(python := f"{prefix}/bin/python"):
        return shlex.join(["pip", "install", *wanted])
    has_pip = "pip" in installation.packages()
    start = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "--python", python]
    return shlex.join([*start, *wanted])


def _with_conda(component: Component, installation: Installation) -> str:
    names, version = component.conda.split(), installation.version
    if version and installation.product is Product.CUDA:
        names += [f"cuda-version={version}"] if names else []
    elif version:
        names = [f"{name}={version}" if name.startswith(("hip", "roc")) else name for name in names]
    return shlex.join(["conda", "install", "-p", installation.root, "-c", "conda-forge", *names]) if names else ""


def _with_system(component: Component, installation: Installation) -> str:
    system = installation.system
    has_rpm_alone = not system.is_folder(_DPKG) and system.exists("/var/lib/rpm")
    if installation.root == "/usr" and not has_rpm_alone:
        is_packaged = component.debian and not system_packages.apt_lacks(component.debian.split()[0])
        return f"sudo apt-get install {component.debian}" if is_packaged else ""
    names = _filled(component.apt, installation).split()
    # Where several releases of ROCm can stand side by side, each package's name ends in its release.
    release = os.path.basename(system.real_path(installation.root)).removeprefix("rocm-")
    if release.startswith("core-"):
        names = [f"amdrocm-{component.amdrocm}{release.removeprefix('core-')}"]
    elif system.exists(f"{_DPKG}/rocm-core{release}.list"):
        names = [name + release for name in names]
    if has_rpm_alone:
        return f"sudo dnf install {' '.join(names).replace('-dev', '-devel')}"
    command = f"sudo apt-get install {' '.join(names)}"
    if system_packages.apt_lacks(names[0]):
        maker = "NVIDIA" if installation.product is Product.CUDA else "AMD"
        return f"# apt does not know the package here, so add the repository of {maker} first.\n  {command}"
    return command


def _filled(name: str, installation: Installation) -> str:
    version = installation.version or "X.Y"
    return name.format(release=version.replace(".", "-"), major=version.partition(".")[0])

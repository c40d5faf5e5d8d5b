"""The HIP tests again, inside a newer Debian. Needs root, for the chroot."""

import os
import re
import subprocess
import sys

import pytest

import chroots
import support
import toolchains
from support import REPOSITORY

pytestmark = pytest.mark.matrix

SELECTION = "(hip or Hip) and not (clang_as or device_library or ordinary_objects or standard_for or advice or script_in or test_releases or the_releases or retired or gold or path_in_a_macro or named_linkers or clang++-15 or hip-device-libraries)"


@pytest.mark.parametrize("release", ["6.4", "7"])
def test_a_newer_hip(tmp_path, release):
    shared = [REPOSITORY, sys.base_prefix, sys.prefix, tmp_path, toolchains.path("cuda-wheel")]
    env = {**os.environ, "PATH": f"/usr/sbin:/usr/bin:{os.path.dirname(support.cuda('wheel'))}"}
    files = [
        "compilers/hip/test_hipcc.py",
        "compilers/hip/test_stages.py",
        "compilers/hip/only_newer_releases.py",
        *(["compilers/hip/only_the_new_driver.py"] if release == "7" else []),
        "compilers/link/test_links.py",
        "compilers/nvcc/test_translation.py",
        "cache",
        "config/test_rules.py",
        "flag_rules/test_cases.py",
    ]
    pytest_words = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/inner", "-k", SELECTION]
    pytest_words += ["-m", ""]
    inside = [sys.executable, "-m", "pytest", *pytest_words, *(REPOSITORY / "tests" / name for name in files)]
    enter = chroots.inside(f"hip-{release}", *shared)
    done = subprocess.run([*enter, *inside], capture_output=True, text=True, env=env)
    assert done.returncode == 0 and int(re.search(r"(\d+) passed", done.stdout)[1]) > 50, done.stdout + done.stderr

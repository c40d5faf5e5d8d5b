"""Compares the option table with what an nvcc says of itself."""

import re

from crosstool_shim.compilers.nvcc import options as nvcc_options
from crosstool_shim.model.arguments import Form


def check_table_against_help(project, nvcc):
    manual = project.printed(nvcc, "--help")
    listed = nvcc_options.listed_in_help(manual)
    assert {long for long, _, _ in listed} == set(re.findall(r"(?m)^--[\w+-]+", manual)) - {"-" * n for n in range(99)}
    for long, short, takes_value in listed:
        option = nvcc_options.TABLE[long]
        assert nvcc_options.TABLE[short] is option
        assert (option.form != Form.FLAG) == takes_value, long
    kinds = nvcc_options.error_kinds_in_help(manual)
    assert "all-warnings" in kinds and set(kinds) <= {*nvcc_options.ERROR_KINDS, "conversion"}
    # Each value, and each flag that gcc has too, means what it means to this release.
    project.write({"empty.cu": ""})
    for words in (["-Werror", kind] for kind in kinds):
        assert project.argv(nvcc, *words, "-c", "empty.cu")[-4:-2] == words
    for flag in ("-Wconversion", "-Werror=conversion", "-fmax-errors=5", "-frandom-seed=1", "-Wreorder"):
        is_taken = not project.attempt(nvcc, flag, "--dryrun", "-c", "empty.cu").returncode
        assert ("host-flag" not in project.fired(nvcc, flag, "-c", "empty.cu")) == is_taken, flag
        project.run("shim-c++", flag, "--dryrun", "-c", "empty.cu", env={"SHIM_NVCC": nvcc})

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

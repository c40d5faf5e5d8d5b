"""Runs cases.yaml, so that a new rule needs no Python."""

from pathlib import Path

import pytest
import yaml

from support import HIP_KERNEL, KERNEL

pytestmark = pytest.mark.toolchains

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["rule"])
def test_a_rule_repairs_its_case(project, case):
    project.write({"a.cu": KERNEL, "a.hip": HIP_KERNEL, "a.cpp": "", **case.get("files", {})})
    changes = project.explain(*case["command"])["changes"]
    assert [word for each in changes if each["rule"] == case["rule"] for word in each["after"]] == case["changed"]
    project.run("shim", *case["command"])
    project.write({"shim.yaml": f"disable: [{case['rule']}]"}).fail("shim", *case["command"])

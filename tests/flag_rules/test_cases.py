"""Holds the class of each built-in change to what the plain tool does with its example in cases.yaml."""

import re
from pathlib import Path

import pytest
import yaml

import support
import toolchains
from crosstool_shim.config import locate
from crosstool_shim.model.changes import DECLARED
from support import HIP_KERNEL, KERNEL

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text())
PACKS = Path(locate.built_in_folder())
RULES = {
    rule["id"]: rule for path in PACKS.glob("*.yaml") for rule in yaml.safe_load(path.read_text()).get("rules", ())
}
CLASSES = {name: rule.get("class") for name, rule in RULES.items()} | {each.id: each.kind for each in DECLARED.values()}
FILES = {
    "a.cu": KERNEL,
    "a.hip": HIP_KERNEL,
    "a.cpp": "int a;\n",
    "a.c": "int a;\n",
    "text.c": "int a = TEXT;\n",
    "main.cpp": "int main() {}\n",
    "marked.cpp": 'char text[] = "the marker";\n',
}
#: These have no example here, and why.
WITHOUT_A_CASE = {
    "the toolchain can't be installed": "mwaitx-guard force-inlines hip-version-before-3.1 computecpp-fsycl "
    "computecpp-headers computecpp-link",
    "test_aarch64.py has it": "arm-math-vector-overlay",
    "they come only with an installer, a build folder or Bazel": "map-installer-folders map-build-folder bazel-probe "
    "bazel-working-folder sycl-archive",
}
RELEASES = ["12.0", "12.2", "12.4", "12.6", "12.8", "12.9", "13.2", "wheel"]


def parameters():
    for case in CASES:
        name = f"{case['rule']}-{Path(case['command'][0]).name}"
        is_wide = any(f"{{{each}}}" in str(case) for each in toolchains.MATRIX)
        yield pytest.param(case, None, id=name, marks=pytest.mark.matrix if is_wide else pytest.mark.toolchains)
        if case["command"][0] == "nvcc" and CLASSES[case["rule"]] != "setting":
            yield from (pytest.param(case, each, id=f"{name}-{each}", marks=pytest.mark.matrix) for each in RELEASES)


class Example:
    def __init__(self, project, case, release):
        self.project, self.case = project, case
        self._programs = {"nvcc": lambda: support.cuda(release) if release else support.nvcc(), "icpx": support.icpx}
        env = {name: value and self._filled(value) for name, value in case.get("env", {}).items()}
        # The plain nvcc names its unit as a split compile does not.
        project.env.update({"HIP_PLATFORM": "amd", "SHIM_STAGES": "off", **env})
        project.write({**FILES, **case.get("files", {})})
        for command in case.get("before", ()):
            project.run(*self._words(command))
        self.command = self._words(case["command"])
        self._inputs = set(project.path.iterdir())

    def _words(self, command):
        return [self._filled(command[0]), *(word if word == "nvcc" else self._filled(word) for word in command[1:])]

    def _filled(self, word):
        def folder(name):
            return self.project.env["PATH"] if name[1] == "path" else str(toolchains.path(name[1]))

        return self._programs[word]() if word in self._programs else re.sub(r"\{([\w.-]+)\}", folder, word)

    def changes(self, key="changes"):
        return [each for each in self.project.explain(*self.command)[key] if each["rule"] == self.case["rule"]]

    def outcome(self, *front):
        """How the command ended, whether it kept what it was to keep, and what it made, which is then removed."""
        done = self.project.attempt(*front, *self.command)
        name, text = self.case.get("kept", ("", ""))
        done.kept = (self.project / name).is_file() and text.encode() in self.project.read(name)
        done.made = {}
        for path in set(self.project.path.iterdir()) - self._inputs - {self.project / "shim.yaml"}:
            sections = self.project.attempt("objdump", "-s", path).stdout
            done.made[path.name] = sections or path.read_bytes()
            path.unlink()
        return done


@pytest.mark.parametrize(("case", "release"), list(parameters()))
def test_the_class_is_true(project, case, release):
    example, declared = Example(project, case, release), CLASSES[case["rule"]]
    if declared == "setting":
        assert example.changes() == []
        project.write({"shim.yaml": case["settings"]})
    changes = example.changes()
    shown = {each["class"] for each in changes}
    if "changed" in case:
        assert [word for each in changes for word in each["after"]] == case["changed"]
    if declared == "setting" or example.command[0].startswith("shim-"):
        assert shown == {"setting" if declared == "setting" else "translation"}
        project.run("shim", *example.command)
    elif not changes:
        it_waits(example, must_fail=not release and "hipcc" not in example.command)
    elif shown == {"refused"}:
        assert declared in ("refused", "translation")
        assert example.outcome().returncode
        project.run("shim", *example.command)
    else:
        assert shown == {declared}
        plain, ours = example.outcome(), example.outcome("shim")
        assert ours.returncode == 0, ours.stderr
        if declared == "lost":
            assert (plain.kept and not plain.returncode, ours.kept) == (False, True)
        else:
            assert (declared, plain.returncode, plain.made) == ("same", 0, ours.made)


def it_waits(example, *, must_fail):
    """Another release than the one that the example was written for may take the command."""
    rule, plain, ours = example.case["rule"], example.outcome(), example.outcome("shim")
    if plain.returncode:
        assert rule in ours.stderr
        assert bool(ours.returncode) == ("refuse" in RULES.get(rule, ())), ours.stderr
    else:
        assert not must_fail
        assert (ours.returncode, ours.stderr) == (0, plain.stderr)


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "case", [each.values[0] for each in parameters() if each.marks[0].name != "matrix"], ids=lambda case: case["rule"]
)
def test_each_can_be_turned_off(project, case):
    example, rule = Example(project, case, None), case["rule"]
    settings = {**yaml.safe_load(case.get("settings", "{}")), "disable": [rule]}
    settings.pop("enable", None)
    project.write({"shim.yaml": yaml.safe_dump(settings)})
    explained = project.explain(*example.command)
    assert rule not in {each["rule"] for each in explained["changes"] + explained["waiting"]}


def test_each_change_has_a_class_and_an_example():
    only_warns = {name for name, rule in RULES.items() if "warn" in rule}
    assert {name for name, kind in CLASSES.items() if not kind} == only_warns
    exempt = {name for names in WITHOUT_A_CASE.values() for name in names.split()}
    assert CLASSES.keys() - only_warns - exempt == {case["rule"] for case in CASES}


def test_a_wrappers_packs_only_translate():
    """They are loaded only where the shim chooses the compiler, and so has no plain command to hold them to."""
    packs = [yaml.safe_load(path.read_text()) for path in PACKS.glob("crosstool/*.yaml")]
    assert {rule["class"] for pack in packs for rule in pack["rules"]} == {"translation"}

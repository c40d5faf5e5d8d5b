"""The manual says what the product does."""

import json
import re
import shlex
from pathlib import Path

import pytest

import reference_pages
import troubleshooting_page
from crosstool_shim.cli import syntax
from crosstool_shim.compilers.diagnosis import findings
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import locate, rule_schema, schema
from crosstool_shim.execution.observer import ignored
from crosstool_shim.model import settings as model
from crosstool_shim.model.changes import DECLARED
from crosstool_shim.model.rules import FINDINGS, PLACEHOLDERS
from support import REPOSITORY

DOCS = REPOSITORY / "docs"
HEAD = """# Built-in rules

In the order in which they apply. `shim rules ID` shows one in full, and `disable: [ID]` in `shim.yaml` turns it off.
Its [class](rules.md#when-the-shim-changes-a-command) says when it is made.
"Recorded facts only" marks a toolchain that can't be installed: its versions were fed to the rule, and nothing was compiled.
The packs under `crosstool/` apply first, and only in [generated wrappers](bazel.md).
`make regenerate` writes this page from `flag_rules/`.
"""


def built_in_rules_page():
    lines = [HEAD]
    folder = Path(locate.built_in_folder())
    for path in map(str, [*sorted(folder.glob("*.yaml")), *sorted(folder.glob("crosstool/*.yaml"))]):
        with open(path, "rb") as file:
            layer = schema.read(file.read(), path, VOCABULARY)
        lines += [f"## {Path(path).relative_to(folder)}", ""]
        if layer["rules"]:
            lines += ["| rule | class | reason | run on |", "|---|---|---|---|"]
            for rule in layer["rules"]:
                assert rule.tested, rule.id
                lines.append(
                    f"| `{rule.id}`{' (off)' * (not rule.enabled)} | {rule.kind} | {rule.reason} | {rule.tested} |"
                )
        else:
            lines.append("The advice is on the [troubleshooting page](troubleshooting.md).")
        lines.append("")
    lines += [
        "## Back ends and links",
        "",
        "These follow the rules.",
        "",
        "| change | class | reason |",
        "|---|---|---|",
    ]
    return "\n".join([*lines, *(f"| `{each.id}` | {each.kind} | {each.reason} |" for each in DECLARED.values()), ""])


def advice_page():
    path = Path(locate.built_in_folder(), "90-advice.yaml")
    return troubleshooting_page.text_of(schema.read(path.read_bytes(), str(path), VOCABULARY)["advice"])


GENERATED = {
    "built-in-rules.md": built_in_rules_page,
    "troubleshooting.md": advice_page,
    "reference.md": reference_pages.markdown,
    "shim.1": reference_pages.man_page,
}
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.glob("*.md")]


@pytest.mark.parametrize("name", GENERATED)
def test_generated_docs_are_current(request, name):
    if request.config.getoption("--regenerate"):
        (DOCS / name).write_text(GENERATED[name]())
    assert (DOCS / name).read_text() == GENERATED[name](), "run `make regenerate`"


def test_the_reference_names_every_figure_of_the_stats(project):
    reference = (DOCS / "reference.md").read_text()
    assert [name for name in json.loads(project.printed("shim", "stats", "--json")) if name not in reference] == []


def test_each_of_the_manuals_commands_is_one_that_the_shim_takes():
    blocks = [block for page in PAGES for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.S)]
    lines = re.findall(rf"(?m)^(?:\$ )?shim ((?:{'|'.join(syntax.COMMANDS)})\b.*)", "".join(blocks))
    assert {line.split()[0] for line in lines} == syntax.COMMANDS.keys()
    for line in lines:
        assert syntax.parsers()[0].parse_args(shlex.split(re.split(" -- | >| [|]| && ", line)[0], comments=True)).run


@pytest.mark.toolchains
def test_the_tutorial_goes_as_it_says(project):
    """A line of its output may leave the end out, with `…`."""
    project.example("tutorial")
    for block in re.findall(r"```console\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S):
        for command, *shown in map(str.splitlines, re.split(r"(?m)^\$ ", block)[1:]):
            done = project.attempt("bash", "-c", command)
            printed = done.stdout + done.stderr
            assert [line for line in shown if line.partition("…")[0].strip() not in printed] == [], printed
            assert not done.returncode or "Error 1" in shown[-1], printed


def test_the_manual_lists_all_that_a_tool_would_lose():
    lost = re.findall(r"(?m)^\| `([\w-]+)` \| lost \|", built_in_rules_page())
    section = (DOCS / "rules.md").read_text().partition("### What a tool would lose")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"(?m)^\| `([\w-]+)`", section)) == sorted(lost)


def test_each_finding_has_its_check():
    assert findings.CHECKS.keys() == FINDINGS.keys()


def test_generated_docs_list_what_the_observer_ignores(request):
    def code(pattern):
        return "`" + pattern.replace("|", "\\|") + "`"

    lines = ["| kind | which | why |", "|---|---|---|"]
    for row in ignored.ROWS:
        which = ["any" if row.pattern == ".*" else code(row.pattern)]
        which += [f"by {code(row.program)}"] if row.program != ".*" else []
        which += [f"but for the names {code(row.kept)}"] if row.kept not in ("", ignored.NO_NAME) else []
        lines.append(f"| {row.kind} | {', '.join(which)} | {row.reason} |")
    page = DOCS / "observer.md"
    head, marker, _ = page.read_text().partition("| kind | which | why |")
    text = head + "\n".join(lines) + "\n"
    if request.config.getoption("--regenerate"):
        page.write_text(text)
    assert marker and page.read_text() == text, "run `make regenerate`"


def test_every_setting_and_keyword_is_described():
    settings, rules = ((DOCS / name).read_text() for name in ("settings.md", "rules.md"))
    assert [
        name for name, key in model.KEYS.items() if f"`{name}`" not in settings or key.variable not in settings
    ] == []
    keywords = rule_schema.RuleSchema(VOCABULARY)
    assert [name for name in (*keywords.conditions, *keywords.actions) if f"`{name}" not in rules] == []
    assert [name for name in PLACEHOLDERS if f"${{{name}}}" not in rules] == []


@pytest.mark.toolchains
def test_the_yaml_examples_are_valid_and_the_links_lead_somewhere():
    for page in PAGES:
        text = page.read_text()
        for example in re.findall(r"```yaml\n(.*?)```", text, re.S):
            assert "steps:" in example or any(schema.read(example.encode(), str(page), VOCABULARY).values())
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page}: {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

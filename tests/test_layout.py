"""The package has the shape that docs/architecture.md describes."""

import ast
import collections
import graphlib
import re

import pytest

from crosstool_shim.compilers.registry import KINDS
from crosstool_shim.util.startup.tuples import NamedTuple
from support import REPOSITORY

PACKAGE = REPOSITORY / "wrapper/crosstool_shim"
#: Lowest first. Each name may import those on earlier rows, and nothing beside it on its own.
LAYERS = [
    ["__init__"],
    ["util"],
    ["model"],
    ["cache"],
    ["config"],
    ["compilers", "execution"],
    ["driver"],
    ["cli"],
    ["entry"],
    ["__main__"],
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
    if not path.stem.endswith("_pb2")
}


def nodes(kind):
    return [(module, node) for module, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def import_graph():
    """With the imports inside functions, and those that only the type checker follows."""
    graph = {module: set() for module in TREES}
    for module, node in nodes(ast.ImportFrom):
        top, *parts = node.module.split(".")
        for alias in node.names if top == "crosstool_shim" else ():
            choices = ([*parts, alias.name], [*parts, alias.name, "__init__"], parts, [*parts, "__init__"])
            graph[module].add(next(name for name in map(".".join, choices) if name in TREES))
    return graph


GRAPH = import_graph()


def top_name(module):
    return module.partition(".")[0]


def test_the_top_has_few_names():
    assert len([path for path in PACKAGE.iterdir() if not path.name.startswith("_")]) <= 12


def test_every_import_is_one_that_these_tests_follow():
    plain = [module for module, node in nodes(ast.Import) if "crosstool_shim" in ast.unparse(node)]
    relative = [module for module, node in nodes(ast.ImportFrom) if node.level]
    assert plain + relative == []


def test_imports_go_down():
    pairs = {(module, other) for module, others in GRAPH.items() for other in others}
    across = [(module, other) for module, other in pairs if top_name(module) != top_name(other)]
    assert [(module, other) for module, other in across if HEIGHTS[top_name(module)] <= HEIGHTS[top_name(other)]] == []


def test_imports_have_no_cycle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) == GRAPH.keys()


def test_the_runner_and_the_cache_know_no_arguments():
    knowing = [module for module, others in GRAPH.items() if others & {"model.arguments", "model.job"}]
    assert [module for module in knowing if top_name(module) in ("execution", "cache")] == []


def test_shared_code_never_compares_a_compilers_kind():
    names = [kind.name for kind in KINDS if kind.name != "other"]
    named = "|".join([*(f"'{name}'" for name in names), *(rf"(?<!\.)\b{name.upper()}\b" for name in names)])
    shared = r"driver\.planner|compilers\.(backend|choose|reading|link\..*|keys\..*)|execution\..*|cache\..*"
    compared = [(module, ast.unparse(node)) for module, node in nodes(ast.Compare) if re.fullmatch(shared, module)]
    assert [(module, text) for module, text in compared if re.search(named, text)] == []


def test_no_two_classes_share_a_name():
    counts = collections.Counter(node.name for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == ["Client"]  # Each transport has one.


def test_no_condition_is_written_as_a_product():
    def is_condition(node):
        is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        return (
            is_negation or isinstance(node, ast.Compare) or re.match(r"(bool|any|all)\(|(is|has)_", ast.unparse(node))
        )

    products = [(module, node) for module, node in nodes(ast.BinOp) if isinstance(node.op, ast.Mult)]
    assert [(module, node.lineno) for module, node in products if any(map(is_condition, (node.left, node.right)))] == []


def test_each_folder_of_tests_is_named_after_one_of_the_source():
    tests = REPOSITORY / "tests"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert {str(folder) for folder in folders if not (PACKAGE / folder).is_dir()} == {"flag_rules", "fuzz", "gpu"}


def test_a_default_is_refused_before_a_field_without_one():
    with pytest.raises(TypeError, match="without a default"):

        class Misordered(NamedTuple):
            first: int = 1
            second: int

"""Imports run one way."""

import ast
import graphlib

from support import REPOSITORY

PACKAGE = REPOSITORY / "wrapper/crosstool_shim"
#: Lowest first. Each may import only those before it.
LAYERS = """
__init__ errors tuples units versions conditions system places found depfiles args trace binaries storage replay_records rules reach
plan pipeline settings toolchain observer context cache discovery generation remote stages uncached execution runner backends linking invocation
bypass fallback planner explanation integration driver report commands entry wrapper_entry __main__
""".split()  # noqa: SIM905
#: These act on steps, and know no compiler.
BLIND = ("runner", "execution", "observer", "cache", "storage", "remote")


def imports(node):
    """Also those inside functions. One that only the type checker follows costs nothing, and is allowed."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("crosstool_shim"):
        parts = node.module.split(".")[1:]
        for alias in node.names:
            path = PACKAGE.joinpath(*parts, alias.name)
            yield ".".join([*parts, alias.name] if path.with_suffix(".py").exists() else parts) or "__init__"
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


GRAPH = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): set(imports(ast.parse(path.read_text())))
    for path in PACKAGE.rglob("*.py")
}


def layer(module):
    return module.partition(".")[0]


def test_no_layer_imports_a_higher_one():
    assert {layer(module) for module in GRAPH} == set(LAYERS)
    pairs = ((module, other) for module, others in GRAPH.items() for other in others)
    assert [pair for pair in pairs if LAYERS.index(layer(pair[0])) < LAYERS.index(layer(pair[1]))] == []


def test_no_modules_import_each_other_within_a_layer():
    assert len(list(graphlib.TopologicalSorter(GRAPH).static_order())) == len(GRAPH)


def test_the_runner_and_the_caches_know_no_options():
    assert [module for module, others in GRAPH.items() if layer(module) in BLIND and "args" in map(layer, others)] == []

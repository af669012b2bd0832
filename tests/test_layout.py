"""Imports run one way."""

import ast
from graphlib import TopologicalSorter

import pytest

# A layer imports only from those after it, and from itself. `capelab` is the package's few public names.
LAYERS = [
    "__main__",
    "cli",
    "capelab",
    "study",
    "report",
    "cape",
    "ratings",
    "detectors",
    "metrics",
    "data",
    "models",
    "common",
]


@pytest.fixture(scope="module")
def imports(root):
    """What each module imports from the package, in functions and for type checking too."""
    paths = {}
    for path in (root / "lib").rglob("*.py"):
        paths[".".join(path.relative_to(root / "lib").with_suffix("").parts).removesuffix(".__init__")] = path
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found[name] |= {alias.name for alias in node.names} & set(paths)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{name} has a relative import"
                members = [f"{node.module}.{alias.name}" for alias in node.names]
                found[name] |= {member if member in paths else node.module for member in members} & set(paths)
    return found


def layer(module):
    return LAYERS.index([*module.split("."), "capelab"][1])


def test_imports_run_down_the_layers(imports):
    assert len(imports["capelab.study.core"]) > 5
    assert [(name, other) for name, others in imports.items() for other in others if layer(other) < layer(name)] == []


def test_no_modules_import_each_other_in_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_entry_points_lie_loose(root):
    assert sorted(path.name for path in (root / "lib" / "capelab").glob("*.py")) == ["__init__.py", "__main__.py"]

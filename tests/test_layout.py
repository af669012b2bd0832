"""Imports run one way, folders stay small, and a search for a name finds one thing."""

import ast
from collections import Counter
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


def test_no_folder_has_over_16_modules(root):
    sizes = Counter(path.parent for path in (root / "lib").rglob("*.py"))
    assert len(sizes) > 10
    assert {folder: size for folder, size in sizes.items() if size > 16} == {}


def test_no_two_public_classes_or_functions_share_a_name(root):
    nodes = [node for path in (root / "lib").rglob("*.py") for node in ast.parse(path.read_bytes()).body]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef))
    assert names.pop("main") > 1  # each command has its own
    assert {name for name, count in names.items() if count > 1 and not name.startswith("_")} == set()

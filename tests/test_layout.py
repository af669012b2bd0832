"""Imports run one way, and folders stay small."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

import pytest

# A layer imports only from those after it, and from itself. `capelab` is the package's few public names.
LAYERS = [
    "__main__",
    "cli",
    "capelab",
    "checking",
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
    assert [(name, other) for name, others in imports.items() for other in others if layer(other) < layer(name)] == []


def test_no_modules_import_each_other_in_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_entry_points_lie_loose(root):
    assert sorted(path.name for path in (root / "lib" / "capelab").glob("*.py")) == ["__init__.py", "__main__.py"]


def test_no_folder_has_over_16_modules(root):
    sizes = Counter(path.parent for path in (root / "lib").rglob("*.py"))
    assert len(sizes) > 10
    assert {folder: size for folder, size in sizes.items() if size > 16} == {}


def test_no_notebook_imports_the_checker_of_users_files(root):
    notebooks = list((root / "notebooks").glob("*.ipynb"))
    assert notebooks
    assert [path.name for path in notebooks if "capelab.checking" in path.read_text(encoding="utf-8")] == []

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from capelab.cli.lab import copy_notebooks
from capelab.report.course import NOTEBOOKS


def test_help_imports_nothing_heavy():
    script = "import sys, capelab.cli; print(sorted({'numpy', 'pandas', 'torch', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.xdist_group("wheel")
@pytest.mark.parametrize("route", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_package_runs_from_an_empty_folder_outside_the_checkout(root, tmp_path, own_profile, route):
    if route == "git" and not ((root / ".git").exists() and shutil.which("git")):
        pytest.skip("needs a git checkout")
    source = f"git+{root.as_uri()}"
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, root], check=True)
        source = next(tmp_path.glob("capelab-*.whl"))
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", source], check=True)
    # The dependencies are borrowed from this environment, without its editable copy of the package.
    (next((tmp_path / "env").glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for library in Path(sys.prefix, "lib").glob("*.so*"):  # conda's PyTorch looks for these beside the interpreter
        (tmp_path / "env" / "lib" / library.name).symlink_to(library)
    (empty := tmp_path / "empty").mkdir()

    def capelab(*arguments):
        return subprocess.check_output([python.with_name("capelab"), *arguments], cwd=empty, text=True)

    assert capelab("--version") == f"capelab {version('capelab')}\n"
    found = subprocess.check_output([python, "-c", "import capelab; print(capelab.__file__)"], cwd=empty, text=True)
    assert Path(found.strip()).is_relative_to(tmp_path)
    assert "claims" in capelab("run", "--only", "08")
    claims = (
        pd.read_csv(folder / "claims.csv") for folder in (empty / "data/runs/quick/figures", root / "figures/quick")
    )
    pd.testing.assert_frame_equal(*claims, atol=2e-4)
    assert {"dae.json", "summac-conv.json"} <= {path.name for path in (tmp_path / "env").rglob("weights/*.json")}
    bundled = {path.name for path in (tmp_path / "env").rglob("bundled/data/**/*")}
    assert {"adapter_model.safetensors", "fictional.csv"} <= bundled  # which the tour reads
    if route == "git":
        capelab("run", "--profile", own_profile, "--only", "01,03")
        assert len(list(empty.glob("data/runs/mine-*/models/cape_pp/model.safetensors"))) == 1
    capelab("lab", "--version")
    assert len(list(empty.glob("notebooks/0*.ipynb"))) == 10


def test_lab_copies_what_the_notebooks_link_to_and_keeps_the_users_work(tmp_path):
    (mine := tmp_path / "notebooks" / NOTEBOOKS[0].path.name).parent.mkdir()
    mine.write_text("my answers")
    copy_notebooks(tmp_path)
    assert mine.read_text() == "my answers"
    links = [link for n in NOTEBOOKS for link in re.findall(r"\]\(([\w./-]+\.(?:md|py|ipynb))", n.path.read_text())]
    assert links
    assert [link for link in links if not (tmp_path / "notebooks" / link).is_file()] == []

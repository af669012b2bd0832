import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
import yaml
from packaging.requirements import Requirement

from capelab.cli import main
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
    capelab("lab", "--copy")
    assert len(list(empty.glob("notebooks/0*.ipynb"))) == 10
    weights = "data/adapter/adapter_model.safetensors"
    assert (empty / weights).read_bytes() == (root / weights).read_bytes()


def test_copying_the_notebooks_starts_no_server(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPELAB_HOME", str(tmp_path))
    monkeypatch.setattr("os.execv", lambda *_: pytest.fail("JupyterLab was started"))
    assert main(["lab", "--copy"]) == 0
    assert (tmp_path / "data/adapter/adapter_config.json").is_file() and list(tmp_path.glob("notebooks/03_*.ipynb"))


def test_pip_keeps_no_ctranslate2_that_scales_flan_t5s_logits(root):
    listed = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    (allowed,) = [each.specifier for each in map(Requirement, listed) if each.name == "ctranslate2"]
    assert list(allowed.filter(["4.7.0", "4.8.1", "4.8.5", "4.9.1"])) == ["4.9.1"]


def test_no_workflow_uses_an_action_that_needs_node_20(root):
    oldest = {"checkout": 5, "cache": 5, "setup-python": 6, "setup-micromamba": 3}
    oldest |= {"upload-pages-artifact": 5, "deploy-pages": 5}
    jobs = [job for path in root.glob(".github/*/*.yml") for job in yaml.safe_load(path.read_bytes())["jobs"].values()]
    used = [step["uses"].split("/")[1].split("@v") for job in jobs for step in job["steps"] if "uses" in step]
    assert used and [name for name, major in used if int(major) < oldest[name]] == []


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_cache_that_a_class_gets_holds_nothing_from_the_lecturers_other_runs(root, tmp_path):
    page = (root / "docs" / "teaching.md").read_text(encoding="utf-8")
    (commands,) = [block for block in page.split("```") if "tar -czf" in block]
    (private := tmp_path / "data/runs/cache/private").parent.mkdir(parents=True)
    private.touch()
    stand_in = 'cache=data/runs/cache; [ "$1" != --cache ] || cache="$2"; mkdir -p "$cache"; touch "$cache/study"'
    (tmp_path / "run_all.sh").write_text(f"#!/bin/sh\n{stand_in}")
    (tmp_path / "run_all.sh").chmod(0o755)
    subprocess.run(["bash", "-ec", commands], cwd=tmp_path, check=True)
    with tarfile.open(tmp_path / "cache.tar.gz") as packed:
        assert [member.name for member in packed if member.isfile()] == ["data/runs/cache/study"]


def test_lab_copies_what_the_notebooks_link_to_and_keeps_the_users_work(tmp_path):
    (mine := tmp_path / "notebooks" / NOTEBOOKS[0].path.name).parent.mkdir()
    mine.write_text("my answers")
    copy_notebooks(tmp_path)
    assert mine.read_text() == "my answers"
    links = [link for n in NOTEBOOKS for link in re.findall(r"\]\(([\w./-]+\.(?:md|py|ipynb))", n.path.read_text())]
    assert links
    assert [link for link in links if not (tmp_path / "notebooks" / link).is_file()] == []

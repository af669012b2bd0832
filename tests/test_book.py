"""The site, built once from the committed notebooks and docs."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from capelab import StudyError
from capelab.cli import main
from capelab.cli.book import publish
from capelab.report.course import NOTEBOOKS

built_once = pytest.mark.xdist_group("book")


PRIVATE = ["notes.md", "docs/exam.md", "docs/marks.csv", "figures/mine/plot.csv", "notebooks/solutions/exam.py"]
SECRET = "zanzibar"


@pytest.fixture(scope="module")
def checkout(root, tmp_path_factory):
    """A copy of the project, in which a lecturer has left files of their own."""
    copy, private = tmp_path_factory.mktemp("checkout"), [*PRIVATE]
    for name in ("lib", "docs", "figures", "notebooks", "data/adapter", "data/reading", "data/results"):
        shutil.copytree(root / name, copy / name)
    for name in ("README.md", "CHANGELOG.md", "LICENSE", "CITATION.cff"):
        shutil.copy(root / name, copy)
    if shutil.which("git"):
        subprocess.run("git init -q && git add figures", shell=True, cwd=copy, check=True)
        private += ["figures/quick/marks.csv"]
    for name in private:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).write_text(f"# {SECRET}")
    for name in ("00_tour-Copy1", "lab_exam"):
        cells = [nbformat.v4.new_markdown_cell(f"# {SECRET}")]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), copy / "notebooks" / f"{name}.ipynb")
    return copy


@pytest.fixture(scope="module")
def built(checkout, tmp_path_factory):
    (site := tmp_path_factory.mktemp("my site")).joinpath("notes.txt").write_text("mine")
    command = [sys.executable, "-m", "capelab", "book", "--out", site]
    result = subprocess.run(command, cwd=checkout / "lib", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return site, result.stderr


@pytest.fixture(scope="module")
def pages(built):
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in built[0].rglob("*.html")}


@built_once
def test_every_internal_link_leads_somewhere(built, pages):
    assert built[1] == ""  # Sphinx warns of a link that it cannot resolve, and of a page that the contents lack
    anchors = {path: {"", "top", *(tag["id"] for tag in page.select("[id]"))} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for link in {urlsplit(tag.get("href") or tag["src"]) for tag in page.select("[href], [src]")}:
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if not link.scheme and not (target.is_file() and unquote(link.fragment) in anchors.get(target, {""})):
                broken.append(f"{path.name}: {link.geturl()}")
    assert broken == []


@built_once
def test_the_site_has_every_page_and_loads_nothing_from_the_network(root, built, pages):
    site = built[0]
    sources = [path.relative_to(root) for path in (*root.glob("notebooks/*.ipynb"), *root.glob("docs/*.md"))]
    contents = {link["href"] for link in pages[site / "index.html"].select(".sidebar-tree a")}
    assert {path.with_suffix(".html").as_posix() for path in sources} <= contents
    assert "krippendorff" in (site / "searchindex.js").read_text(encoding="utf-8")
    loaded = [tag.get("src") or tag["href"] for page in pages.values() for tag in page.select("[src], link[href]")]
    assert [address for address in loaded if urlsplit(address).netloc] == []
    assert (site / "notes.txt").read_text() == "mine"


@built_once
def test_formulas_are_drawn_solutions_are_folded_and_widgets_are_pictured(built, pages):
    shown = {path.stem: page.article for path, page in pages.items() if path.parent.name == "notebooks"}
    for notebook in NOTEBOOKS:
        folded = shown[notebook.name].select("details:not([open])")
        assert ["def " in each.text for each in folded if each.summary.text == "Solution"] == [True, True]
    assert shown["03_alpha_sweep"].select("div.math") and shown["03_alpha_sweep"].select(".cell_output img")
    pictured = {name for name, page in shown.items() if page.select("img[alt*=widget]")}
    assert pictured == {"00_tour", "03_alpha_sweep", "04_summac_detector", "rate"}
    prose = [text for page in shown.values() for p in page.select("p") for text in p(string=True, recursive=False)]
    assert [text for text in prose if re.search(r"\$\D|\*\*|\\[a-z]", text)] == []


@built_once
def test_nothing_of_the_users_own_is_published(built):
    files = [path for path in built[0].rglob("*") if path.is_file()]
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == []


@built_once
def test_the_site_has_every_exercises_solution_every_figure_and_the_adapters_card(root, built, pages):
    for path in root.glob("notebooks/*.ipynb"):
        exercises = sum("exercise" in cell.metadata.get("tags", []) for cell in nbformat.read(path, 4).cells)
        folded = pages[built[0] / "notebooks" / f"{path.stem}.html"].select("details > summary")
        assert sum(each.text == "Solution" and "def " in each.parent.text for each in folded) == exercises, path.name
    listed = {link.text for link in pages[built[0] / "figures" / "quick.html"].article.select("li a")}
    assert listed >= {path.name for path in root.glob("figures/quick/*.png")} != set()
    assert pages[built[0] / "index.html"].select("a[href='data/adapter/README.html']")


@pytest.mark.parametrize("by_version_0_3", [False, True])
def test_a_rebuild_drops_the_pages_that_are_gone_and_none_of_the_users_files(tmp_path, by_version_0_3):
    site, out = tmp_path / "site", tmp_path / "out"
    gone = ["notes.html", "docs/exam.html", "edited.html", "_images/marks.png", "_downloads/0a/marks.csv"]
    files = {name: name for name in ["index.html", *gone]}
    files["searchindex.js"] = json.dumps({"docnames": ["index", "notes", "docs/exam", "edited"]})
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    publish(site, out)
    if by_version_0_3:
        (out / ".capelab-book").write_text("\n".join(hashlib.sha256(t.encode()).hexdigest() for t in files.values()))
    shutil.copy(out / "notes.html", out / "my copy.html")
    for name in ("edited.html", "_images/mine.png"):
        (out / name).write_text("mine")
    for name in gone:
        (site / name).unlink()
    (site / "searchindex.js").write_text("new")
    publish(site, out)
    left = {path.name for path in out.rglob("[!.]*.*")}
    assert left == {"index.html", "searchindex.js", "my copy.html", "edited.html", "mine.png"}


def test_a_second_build_replaces_its_own_files_and_none_of_the_users(tmp_path):
    site, out = tmp_path / "site", tmp_path / "out"
    site.mkdir()
    for text in ("first", "second"):
        (site / "index.html").write_text(text)
        publish(site, out)
        assert (out / "index.html").read_text() == text
    (out / "index.html").write_text("my own page")
    (site / "new.html").write_text("third")
    with pytest.raises(StudyError, match=r"would replace your file .*index\.html"):
        publish(site, out)
    assert [path.read_text() for path in out.glob("*.html")] == ["my own page"]


def test_without_the_extra_one_line_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("capelab.cli.book.find_spec", lambda name: None)
    assert main(["book", "--out", str(tmp_path / "site")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "pip install myst-nb furo" in line and not (tmp_path / "site").exists()

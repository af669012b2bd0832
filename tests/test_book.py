"""The site, built once from the committed notebooks and docs."""

import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from capelab import StudyError
from capelab.cli import main
from capelab.cli.book import publish
from capelab.report.course import NOTEBOOKS

built_once = pytest.mark.xdist_group("book")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    (site := tmp_path_factory.mktemp("my site")).joinpath("notes.txt").write_text("mine")
    result = subprocess.run([sys.executable, "-m", "capelab", "book", "--out", site], capture_output=True, text=True)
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

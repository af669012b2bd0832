"""A reader's own systems and judges, in every format, from a folder that only a script wrote."""

import html
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from capelab.cli import main
from capelab.report import typesetting
from capelab.report.course import EXHIBITS
from capelab.report.display.showing import show
from capelab.report.names import METRIC_NAMES, SYSTEM_NAMES
from capelab.study import drawing, records

SYSTEM = "=_mine_ <b>$x$</b> 50% & [a](b) |"
JUDGE = "_my *judge* #1 é"
HARD = [
    SYSTEM,
    JUDGE,
    r"\input{x} ~^ {",
    '[1] -- `a` ?` "q"',
    "*",
    "α †\xa0β ő ą þ 中 😀",
    "&amp; a__b__ ![i](j)",
    "CAPTION",
]


@pytest.fixture(scope="module")
def folder(root, tmp_path_factory):
    """Rows of the recorded `quick`, with a system on the first 30 articles, and a judge from 1 to 5 on the first 40."""
    source, out = root / "data" / "results" / "quick", tmp_path_factory.mktemp("own")
    rows = records.read(source, "summaries").query("split == 'test' and system in ['base', 'cape_pp']")
    ids = sorted(set(rows["id"]))
    base = rows[(rows["system"] == "base") & rows["id"].isin(ids[:30])]
    rows = pd.concat([rows, base.assign(system=SYSTEM, alpha=0.5, rouge1=base["rouge1"] + 0.02)], ignore_index=True)
    rows[JUDGE] = pd.Series(np.where(rows["system"] == SYSTEM, 4.5, 3.0)).where(rows["id"].isin(ids[:40]))
    records.write(out / "results", "summaries", rows)
    records.write_manifest(out / "results", records.read_manifest(source) | {"stages": {}})
    assert main(["redraw", "--profile", str(out), "--format", "pdf,svg,tex,md"]) == 0
    return out / "figures"


def svg_texts(path):
    return " ".join("".join(text.itertext()) for text in ElementTree.parse(path).iterfind(".//{*}text"))


@pytest.mark.parametrize("name", ["cape_table_2", "cape_effect", "controls", "trade_offs"])
def test_a_system_is_compared_on_its_own_articles_under_its_own_name(folder, name):
    rouge = EXHIBITS[name].read(folder).query("system == @SYSTEM and metric == 'rouge1'")
    assert (rouge["paired_n"].item(), rouge["change"].item()) == (30, pytest.approx(2))
    assert f"{SYSTEM} has 30 of them." in EXHIBITS[name].caption(folder)
    assert f"\n'{SYSTEM}," in (folder / f"{name}.csv").read_text(encoding="utf-8")


def test_a_judge_keeps_its_unit_and_says_that_it_read_a_sample(folder):
    view = EXHIBITS["cape_table_2"].view(EXHIBITS["cape_table_2"].read(folder))
    cells = view.loc[f"{JUDGE} (a sample of 40)", f"{SYSTEM}, α = 0.5"]
    assert list(cells) == ["4.5", "+1.5\xa0[+1.5,\xa0+1.5]\xa0*", "30"]


def test_a_vector_figure_has_real_text_and_its_caption_beside_it(folder):
    assert SYSTEM in svg_texts(folder / "trade_offs.svg")
    texts = svg_texts(folder / "cape_effect.svg")
    assert SYSTEM in texts and JUDGE in texts and "Profile" not in texts
    assert "Profile quick" in (folder / "cape_effect.txt").read_text(encoding="utf-8")
    assert b"/FontFile2" in (folder / "cape_effect.pdf").read_bytes()


def test_only_a_table_explains_the_stars_since_a_figure_has_none(folder, tmp_path):
    assert "A star marks" in EXHIBITS["cape_table_2"].caption(folder)
    assert EXHIBITS["chat_effect"].draw(drawing.recorded("chat-cpu"), tmp_path, ["svg"])
    assert "A star marks" in EXHIBITS["chat_effect"].caption(tmp_path)
    assert "A star marks" not in (tmp_path / "chat_effect.txt").read_text(encoding="utf-8")


def test_a_notebook_shows_names_as_text_and_the_caption_under_the_table(folder, monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle["text/html"]))
    show("cape_table_2", folder)
    table, caption = shown[0].split("</table>")
    assert html.escape(SYSTEM) in table and html.escape(SYSTEM) in caption
    assert "mathjax_ignore" in table and "Profile quick" in caption


@pytest.mark.parametrize("text", HARD)
def test_markdown_shows_any_text_as_it_is(text):
    source = typesetting.markdown(pd.DataFrame({text: [text]}, [text]), text)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
    cells = [[(each.type, each.content) for each in token.children] for token in tokens if token.children]
    assert cells == [[("text", text)]] * 4


def test_the_markdown_is_the_notebooks_table(folder):
    exhibit = EXHIBITS["controls"]
    table, caption = (folder / "controls.md").read_text(encoding="utf-8").split("\n\n")
    assert table == typesetting.markdown(exhibit.view(exhibit.read(folder)))
    assert caption.startswith(exhibit.title)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs pdflatex, with booktabs.")
def test_the_latex_compiles(folder, tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in folder.glob("*.tex")]
    tables.append(typesetting.latex(pd.DataFrame({"A": HARD}, HARD), " ".join(HARD)))
    body = "\n\\clearpage\n".join(tables)
    document = f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\n\\end{{document}}"
    (tmp_path / "all.tex").write_text(document, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout


def test_latex_shows_signs_as_they_are():
    assert typesetting.as_latex("D_sum 5% & α\xa0† é--中") == r"D\_sum 5\% \& $\alpha$~\dag{} \'{e}-{}-(U+4E2D)"


def test_no_format_is_left_stale(folder, tmp_path):
    exhibit, record = EXHIBITS["controls"], drawing.saved_record(folder.parent / "results")
    (tmp_path / "controls.tex").write_text("old")
    (tmp_path / "controls.pdf").write_text("what the reader's LaTeX made")
    assert exhibit.draw(record, tmp_path)
    assert (tmp_path / "controls.tex").read_bytes() == (folder / "controls.tex").read_bytes()
    assert (tmp_path / "controls.pdf").read_text() == "what the reader's LaTeX made"


def test_a_readers_name_never_takes_the_label_of_another():
    assert SYSTEM_NAMES["Base"] != SYSTEM_NAMES["base"]
    assert METRIC_NAMES["ROUGE-1"] != METRIC_NAMES["rouge1"]

"""The README and the docs against the recorded results."""

import html
import re
import shlex
from importlib.metadata import version

import pytest

from capelab.cli import main
from capelab.report.course import EXHIBITS
from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.evidence.headline import agreement, headline_figures
from capelab.report.exhibits.exhibit import read_table
from capelab.report.names import METRIC_NAMES, row_label
from capelab.report.typesetting import markdown
from capelab.report.views import grid, signed
from capelab.study.drawing import saved_record

SHOWN = ["entity_precision", "dae_summary", "rouge1", "bigrams_copied"]


def changes(table, shown):
    """Some changes of a larger table, with a row for each system."""
    cells = []
    for _, row in table[(table["system"] != "base") & table["metric"].isin(shown)].iterrows():
        dagger = " †" if CHOSE_DATA in row.get("note", "") else ""
        change = signed(row["change"], row["change_low"], row["change_high"])
        cells.append((row_label(row), row["metric"], change + dagger))
    return grid(cells)[shown].rename(columns=METRIC_NAMES)


def recorded_tables(root):
    """The tables of each page, in its order."""

    def read(profile, name):
        return EXHIBITS[name].read(root / "figures" / profile)

    def view(profile, name):
        return EXHIBITS[name].view(read(profile, name))

    notes = read("xsum-cpu", "controls").query("variant == ''")[["system", "alpha", "variant", "metric", "note"]]
    bart, chat = (
        read(*each).query("system != 'lead'") for each in [("cnndm-bart", "controls"), ("chat-cpu", "chat_effect")]
    )
    pages = {
        "docs/results.md": [view("quick", "main_result"), view("quick", "claims")],
        "docs/tables.md": [
            view("quick", "lean_result"),
            view("xsum-scale", "best_result"),
            view("xsum-cpu", "judges_errors"),
            changes(notes.merge(read("xsum-cpu", "seeds")), [*SHOWN, "entity_recall"]),
            changes(bart, ["entity_precision", "dae_summary", "cover", "rouge1", "entity_recall", "bigrams_copied"]),
            changes(chat, ["consistent", "describing", "length", "bigrams_copied"]),
            view("xsum-cpu", "summac_benchmark"),
            view("xsum-cpu", "llm_benchmark").loc[["cover"]],
        ],
    }
    return {page: list(map(markdown, tables)) for page, tables in pages.items()}


@pytest.fixture(scope="module")
def readme(root):
    return (root / "README.md").read_text(encoding="utf-8")


def test_the_docs_have_the_recorded_tables(root):
    for page, tables in recorded_tables(root).items():
        for table in tables:
            assert f"\n{table}\n\n" in (root / page).read_text(encoding="utf-8"), f"{page} should have:\n\n{table}"


def test_the_readme_counts_the_recorded_verdicts(root, readme):
    verdicts = list(EXHIBITS["claims"].read(root / "figures" / "quick")["verdict"])
    counts = map(verdicts.count, ["reproduced", "not reproduced", "too little data"])
    assert f"the papers' {len(verdicts)} claims" in readme
    assert "finds {} reproduced, {} not reproduced and {} with too little data".format(*counts) in " ".join(
        readme.split()
    )


def test_the_results_page_quotes_the_recorded_changes(root):
    page = " ".join((root / "docs" / "results.md").read_text(encoding="utf-8").split())
    best = EXHIBITS["best_result"].read(root / "figures" / "xsum-scale").set_index(["against", "metric"]).sort_index()
    gains = best["change"]["the base"]
    judges = ["entity_precision", "dae_summary", "cover"]
    for sentence in [
        "Entity precision rises by {:.1f} points, D_sum by {:.1f} and cover by {:.1f}.".format(*gains[judges]),
        f"It copies {gains['bigrams_copied']:.1f} points more",
    ]:
        assert sentence in page


def test_the_readme_and_the_findings_open_with_the_recorded_gain(root, readme):
    result = EXHIBITS["main_result"].read(root / "figures" / "quick").set_index(["metric", "against"])
    gain, above = (result.loc["Good", against] for against in ("the base", "the copying curve"))
    for page in (readme, (root / "notebooks" / "08_findings.ipynb").read_text(encoding="utf-8")):
        assert f"from {gain.base_mean:.1f}% to {gain.base_mean + gain.change:.1f}%" in page
        assert f"(95% interval {gain.change_low:.1f} to {gain.change_high:.1f})" in page
        assert f"gains about {gain.change - above.change:.0f} point" in page
        recall = result.loc["entity_recall", "the base"]
        assert f"have {recall.base_mean + recall.change:.0f}% of the names" in page
        assert f"down from {recall.base_mean:.0f}%" in page


@pytest.mark.parametrize("profile", ["quick", "xsum-large"])
def test_the_recorded_headline_is_that_of_the_recorded_rows(root, profile):
    folder = root / "data" / "results" / profile
    recorded = read_table(folder / "headline.csv")
    assert "\nReproduced: " in agreement(headline_figures(saved_record(folder, "03")), recorded)


def test_the_readmes_summaries_are_those_of_the_recorded_notebook(root, readme):
    summaries = re.findall(r"^> \*\*(?:Before|After)[^*]*\*\* (.*)", readme, re.MULTILINE)
    notebook = html.unescape(re.sub(r"<[^>]*>", "", (root / "notebooks" / "00_tour.ipynb").read_text(encoding="utf-8")))
    assert [summary in notebook for summary in summaries] == [True, True]


def test_the_version_is_the_same_everywhere(root):
    assert f"\nversion: {version('capelab')}\n" in (root / "CITATION.cff").read_text()
    assert re.findall(r"^## (.*)", (root / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == version("capelab")


def test_no_table_of_settings_has_an_empty_cell(root):
    assert not re.findall(r".*\| *\|.*", (root / "docs" / "profiles.md").read_text(encoding="utf-8"))


def test_every_link_leads_somewhere(root):
    broken = []
    for page in [*root.glob("*.md"), *(root / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


@pytest.mark.xdist_group("deberta")
def test_the_readmes_score_example_shows_its_real_output(readme, capsys):
    command, shown = re.search(r"\$ ./run_all.sh (score .*?)\n(score,.*?)```", readme, re.DOTALL).groups()
    assert main(shlex.split(command.replace("\\\n", ""))) == 0
    printed = "".join(capsys.readouterr())
    assert re.sub(r"(0\.\d\d)\d\d", r"\1", printed) == re.sub(r"(0\.\d\d)\d\d", r"\1", shown)

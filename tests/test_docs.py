"""The README and the docs against the recorded results."""

import html
import re
import shlex
from importlib.metadata import version

import pandas as pd
import pytest

from capelab.cli import main
from capelab.report.course import EXHIBITS
from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.evidence.headline import agreement, headline_figures
from capelab.report.exhibits.exhibit import read_table
from capelab.report.names import METRIC_NAMES, in_any_version, row_label
from capelab.report.views import overview
from capelab.study.drawing import saved_record

SHOWN = ["entity_precision", "dae_summary", "rouge1", "bigrams_copied"]


def markdown(table):
    rows = [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.reset_index().to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def changes(table, shown=SHOWN):
    cells = {}
    for _, row in table[(table["system"] != "base") & table["metric"].isin(shown)].iterrows():
        cell = f"{row['change']:+z.1f} [{row['change_low']:+.1f}, {row['change_high']:+.1f}]"
        cells.setdefault(row_label(row), {})[row["metric"]] = f"{cell} †" if CHOSE_DATA in row["note"] else cell
    return pd.DataFrame(cells).T.filter(shown).rename(columns=METRIC_NAMES)


def over_draws(controls, seeds):
    """The means of the systems that have further draws, at alpha 1."""
    notes = controls.query("variant == ''")[["system", "alpha", "metric", "note"]]
    return changes(notes.merge(seeds).assign(variant=""), [*SHOWN, "entity_recall"])


def of_other_studies(read):
    """CaPE_PP at its chosen alpha."""
    names = {
        "xsum-scale-pp": "Flan-T5-base, XSum",
        "xsum-bart": "BART-base, XSum",
        "cnndm-cpu": "Flan-T5-small, CNN/DailyMail",
    }
    tables = []
    for profile, name in names.items():
        chosen = read(f"{profile}/cape_table_7").query("system == 'cape_pp'")[["system", "alpha"]]
        tables.append(changes(read(f"{profile}/cape_table_2").merge(chosen)).rename(index=f"{name}: {{}}".format))
    return pd.concat(tables)


def on_bart_large(read):
    systems = read("cnndm-bart/controls").query("system != 'lead'")
    return changes(systems, ["entity_precision", "dae_summary", "cover", "rouge1", "entity_recall", "bigrams_copied"])


def for_the_readme(best, table_2):
    best = best[best["against"] == "the base"].set_index("metric")
    base = table_2[table_2["system"] == "base"].set_index("metric")["mean"]
    rows = {}
    for metric in ["entity_precision", "cover", "dae_summary", "rouge1", "entity_recall", "bigrams_copied"]:
        row = best.loc[metric]
        rows[METRIC_NAMES[metric]] = {
            "Base": f"{base[metric]:.1f}",
            "Change": f"{row['change']:+.1f}",
            "95% interval": f"{row['change_low']:+.1f} to {row['change_high']:+.1f}",
            "Articles": int(row["paired_n"]),
        }
    return pd.DataFrame(rows).T


def judges_for_the_readme(errors):
    values = errors.pivot_table("value", "detector", "measure", sort=False)[["false_alarms", "misses"]]
    values = values.drop("cover-v2")  # which scored nothing in the README
    return (
        values.map("{:.0f}%".format)
        .set_axis(["True ones failed", "False ones passed"], axis=1)
        .rename(index=METRIC_NAMES)
    )


def llm_for_the_readme(table):
    sets = {"ragtruth": "News (RAGTruth)", "tofueval": "Meetings (TofuEval)", "summedits": "Small edits (SummEdits)"}
    measures = {"false_alarms": "True ones failed", "misses": "False ones passed"}
    measures |= {"accuracy_at_threshold": "Balanced accuracy", "auc": "ROC-AUC"}
    ours = table[table["detector"] == "cover"]
    values = ours.pivot(index="dataset", columns="measure", values="value").loc[list(sets), list(measures)]
    shown = values.map("{:.0f}%".format).rename(columns=measures)
    shown.insert(0, "Summaries", ours.groupby("dataset")["rows"].first().map("{:,.0f}".format))
    return shown.rename(index=sets)


def recorded_tables(root):
    def read(name):
        return read_table(root / "figures" / f"{name}.csv")

    chat = read("chat-cpu/chat_effect").query("system != 'lead'")
    tables = {
        "best": EXHIBITS["best_result"].view(read("xsum-cpu/best_result")).replace("", "none"),
        "lean": EXHIBITS["best_result"].view(read("xsum-scale/best_result")).replace("", "none"),
        "draws": over_draws(read("xsum-cpu/controls"), read("xsum-cpu/seeds")),
        "judges": EXHIBITS["judges_errors"].view(read("quick/judges_errors")),
        "others": of_other_studies(read),
        "bart": on_bart_large(read),
        "chat": changes(
            chat, in_any_version(["consistent", "describing", "length", "bigrams_copied"], set(chat["metric"]))
        ),
        "detectors": overview(read("xsum-cpu/summac_benchmark")).replace("", "none"),
        "llm": EXHIBITS["llm_benchmark"].view(read("xsum-cpu/llm_benchmark")),
        "readme_llm": llm_for_the_readme(read("xsum-cpu/llm_benchmark")),
        "readme_judges": judges_for_the_readme(read("quick/judges_errors")),
        "readme": for_the_readme(read("xsum-scale/best_result"), read("xsum-scale/cape_table_2")),
    }
    return {name: markdown(table) for name, table in tables.items()}


@pytest.fixture(scope="module")
def readme(root):
    return (root / "README.md").read_text(encoding="utf-8")


def test_the_docs_have_the_recorded_tables(root, readme):
    results = (root / "docs" / "tables.md").read_text(encoding="utf-8")
    for name, table in recorded_tables(root).items():
        assert f"\n{table}\n\n" in (readme if name.startswith("readme") else results), (
            f"The docs should have:\n\n{table}"
        )


def test_the_readme_counts_the_recorded_verdicts(root, readme):
    verdicts = list(pd.read_csv(root / "figures" / "quick" / "claims.csv")["verdict"])
    counts = map(verdicts.count, ["reproduced", "not reproduced", "too little data"])
    assert f"the papers' {len(verdicts)} claims" in readme
    assert "finds {} reproduced, {} not reproduced and {} with too little data".format(*counts) in " ".join(
        readme.split()
    )


def test_the_results_page_quotes_the_recorded_changes(root):
    page = " ".join((root / "docs" / "results.md").read_text(encoding="utf-8").split())
    best = read_table(root / "figures" / "xsum-scale" / "best_result.csv").set_index(["against", "metric"])["change"]
    gains = best["the base"][["entity_precision", "dae_summary", "cover"]]
    assert "Entity precision rises by {:.1f} points, D_sum by {:.1f} and cover by {:.1f}.".format(*gains) in page
    assert f"leads the random control by {best['the random control', 'cover']:.1f} points" in page
    assert f"It copies {best['the base', 'bigrams_copied']:.1f} points more" in page


def test_the_readme_shows_the_lines_that_the_recorded_run_printed(root, readme):
    folder = root / "data" / "results" / "quick"
    recorded = read_table(folder / "headline.csv")
    assert agreement(recorded, recorded) in readme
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

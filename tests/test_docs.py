"""The README and the docs against the recorded results."""

import re
import shlex
from importlib.metadata import version

import pandas as pd
import pytest

from capelab.cli import main
from capelab.report.course import EXHIBITS
from capelab.report.evidence.claims import readable
from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.evidence.draws import first_draw
from capelab.report.evidence.headline import agreement, headline_figures
from capelab.report.exhibits.exhibit import read_table
from capelab.report.names import METRIC_NAMES, SELF_METRICS, row_label
from capelab.report.record import parse_variants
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


def by_trainings(first_draws, seeds):
    """Two tables: the means of the systems that have further draws, and the systems that were trained once."""
    keys = ["system", "alpha", "variant", "metric"]
    first_draws, seeds = first_draws.drop_duplicates(keys).set_index(keys), seeds.assign(variant="").set_index(keys)
    drawn_again = first_draws.index.isin(seeds.index)
    means = seeds.loc[first_draws.index[drawn_again]].assign(note=first_draws.loc[drawn_again, "note"])
    return changes(means.reset_index(), [*SHOWN, "entity_recall"]), changes(first_draws[~drawn_again].reset_index())


def for_the_readme(best, table_2):
    best = best[best["against"] == "the base"].set_index("metric")
    base = table_2[table_2["system"] == "base"].set_index("metric")["mean"]
    rows = {}
    for metric in ("entity_precision", "dae_summary", "cover", "rouge1", "bigrams_copied"):
        row = best.loc[metric]
        rows[METRIC_NAMES[metric]] = {
            "Base": f"{base[metric]:.1f}",
            "Change with CaPE": f"{row['change']:+.1f}",
            "95% interval": f"{row['change_low']:+.1f} to {row['change_high']:+.1f}",
            "Articles": int(row["paired_n"]),
        }
    return pd.DataFrame(rows).T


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

    controls, claims = first_draw(parse_variants(read("xsum-cpu/controls"))), read("quick/claims")
    draws, once = by_trainings(pd.concat([read("xsum-cpu/cape_table_2"), controls]), read("xsum-cpu/seeds"))
    larger_token = read("xsum-scale/controls").query("system == 'cape_token'")
    tables = {
        "claims": readable(claims[claims["verdict"] != "reproduced"]),
        "best": EXHIBITS["best_result"].view(read("xsum-cpu/best_result")).replace("", "none"),
        "draws": draws,
        "once": once,
        "scale": changes(pd.concat([read("xsum-scale/cape_table_2"), larger_token])),
        "bart": changes(read("xsum-bart/cape_table_2")),
        "filtered": changes(read("xsum-bart/cape_table_1"), ["entity_precision", "entity_recall", "rouge1", "rouge2"]),
        "cnndm": changes(read("cnndm-cpu/cape_table_2")),
        "chat": changes(read("chat-cpu/chat_effect").dropna(subset="change"), SELF_METRICS).fillna("none"),
        "detectors": overview(read("xsum-cpu/summac_benchmark")).replace("", "none"),
        "llm": EXHIBITS["llm_benchmark"].view(read("xsum-cpu/llm_benchmark")),
        "readme_llm": llm_for_the_readme(read("xsum-cpu/llm_benchmark")),
        "readme": for_the_readme(read("xsum-cpu/best_result"), read("xsum-cpu/cape_table_2")),
    }
    return {name: markdown(table) for name, table in tables.items()}


@pytest.fixture(scope="module")
def readme(root):
    return (root / "README.md").read_text(encoding="utf-8")


def test_the_docs_have_the_recorded_tables(root, readme):
    results = (root / "docs" / "results.md").read_text(encoding="utf-8")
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


def test_the_readme_shows_the_lines_that_the_recorded_run_printed(root, readme):
    folder = root / "data" / "results" / "quick"
    recorded = read_table(folder / "headline.csv")
    assert agreement(recorded, recorded) in readme
    assert "\nReproduced: " in agreement(headline_figures(saved_record(folder, "03")), recorded)


def test_the_readmes_summaries_are_those_of_the_recorded_notebook(root, readme):
    summaries = re.findall(r"^> \*\*(?:Before|After)[^*]*\*\* (.*)", readme, re.MULTILINE)
    notebook = (root / "notebooks" / "03_alpha_sweep.ipynb").read_text(encoding="utf-8")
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

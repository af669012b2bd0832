"""The README and the docs against the recorded results."""

import re

import pandas as pd
import pytest
from capelab.detectors.reports import overview
from capelab.seeds import first_seed, seeds_side_by_side

from capelab.report.claims import readable
from capelab.report.comparisons import METRIC_NAMES, side_by_side

CAPE_COLUMNS = ["Entity precision", "D_sum", "cover", "ROUGE-1", "Bigrams copied"]
ABLATION_COLUMNS = ["Entity precision", "Entity recall", "ROUGE-1", "D_sum"]


def markdown(table):
    rows = [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.reset_index().to_numpy()]
    return [f"| {' | '.join(map(str, row))} |" for row in rows]


def against_published(rows):
    rows = rows.dropna(subset="published").set_index("metric").rename(index=METRIC_NAMES)
    ours = rows.apply("{0[mean]:.1f} [{0[low]:.1f}, {0[high]:.1f}]".format, axis=1)
    return pd.DataFrame({"Ours": ours, "Published, whole test split": rows["published"].map("{:.2f}".format)}).T


@pytest.fixture(scope="module")
def tables(root):
    def read(name):
        return pd.read_csv(root / "figures" / f"{name}.csv")

    own = readable(read("quick/own_findings").assign(published=None)).drop(columns="Published")
    detectors = (overview(read(f"xsum-cpu/summac_{name}")) for name in ("benchmark", "inaccuracy", "models"))
    xsum = side_by_side(read("xsum-cpu/cape_table_2")).T[CAPE_COLUMNS]
    cnndm = side_by_side(read("cnndm-cpu/cape_table_2")).T[[name for name in CAPE_COLUMNS if name != "cover"]]
    judges = side_by_side(read("xsum-cpu/cape_table_3")).T
    controls = side_by_side(first_seed(read("xsum-cpu/controls"))).T
    seeds = seeds_side_by_side(read("xsum-cpu/seeds")).T
    ablated = pd.concat(read(f"xsum-cpu/cape_{name}") for name in ("table_1", "figure_3", "figure_4"))
    ablations = side_by_side(ablated[ablated["alpha"].fillna(1) == 1].drop(columns="note")).T[ABLATION_COLUMNS]
    claims = readable(read("quick/claims"))
    bart = against_published(read("paper-cnndm-few-rows/cape_table_2").query("system == 'base' and n == 100"))
    summarizers = xsum, judges, ablations, controls, seeds, cnndm, bart
    return [markdown(table) for table in (claims, own, *summarizers, *detectors)]


def test_the_results_page_has_every_recorded_row(root, tables):
    text = (root / "docs" / "results.md").read_text(encoding="utf-8")
    outdated = ["\n".join(table) for table in tables if "\n".join(["", *table, "", ""]) not in text]
    assert not outdated, "docs/results.md should have:\n\n" + "\n\n".join(outdated)


def test_the_readmes_results_are_recorded_rows(root, tables):
    results = (root / "README.md").read_text(encoding="utf-8").split("## Results\n")[1].split("\n## ")[0]
    rows = [line for line in results.splitlines() if line.startswith("|")]
    assert rows
    assert [row for row in rows if not any(row in table for table in tables)] == []


def test_the_readme_counts_the_recorded_verdicts(root):
    verdicts = list(pd.read_csv(root / "figures" / "quick" / "claims.csv")["verdict"])
    counts = map(verdicts.count, ["reproduced", "not reproduced", "too little data"])
    readme = (root / "README.md").read_text(encoding="utf-8")
    assert f"the papers' {len(verdicts)} claims" in readme
    assert "finds {} reproduced, {} not reproduced and {} with too little data".format(*counts) in readme


def test_every_link_leads_somewhere(root):
    broken = []
    for page in [root / "README.md", *(root / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []

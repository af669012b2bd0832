import pandas as pd
import pytest

from capelab.cli import main

DOCUMENT = "The ferry runs daily from London. It carries 40 cars."
TRUE, FALSE = "The ferry runs daily from London.", "The ferry runs daily from Paris."
ROWS = pd.DataFrame({"Article": DOCUMENT, "old": [FALSE] * 6 + [TRUE, ""], "new": TRUE})


@pytest.fixture
def run(matching_nli, tmp_path, capsys):
    def command(rows, *flags, columns="old,new", name="rows.csv"):
        rows.to_excel(tmp_path / name, index=False) if name.endswith("xlsx") else rows.to_csv(tmp_path / name)
        options = ["--option", f"model={matching_nli}", "--out", str(tmp_path / "out.csv"), *map(str, flags)]
        code = main(["compare", str(tmp_path / name), "--columns", columns, *options])
        table = pd.read_csv(tmp_path / "out.csv", index_col=["system", "metric"]) if code == 0 else None
        return table, *capsys.readouterr()

    return command


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx"])
def test_the_paired_table_by_hand(run, name):
    table, out, _ = run(ROWS, name=name)
    assert list(table.loc["old", "mean"][:3]) == [12.5, 75, 12.5]
    assert list(table.loc["new", "consistent"][["mean", "change", "p"]]) == pytest.approx(
        [100, 87.5, 2 / 128], abs=4e-3
    )
    assert list(table.loc["new", "entity_precision"][["n", "paired_n"]]) == [8, 7]
    assert "rouge1" not in table.loc["new"].index
    assert out.splitlines()[2].split() == ["old", "new"]
    assert "Judged consistent" in out and "intervals are too narrow" in out


def test_the_share_of_claims_that_fail_does_not_grow_with_length(run):
    table, *_ = run(ROWS.assign(old=f"{TRUE} {FALSE}", new=f"{TRUE} {FALSE} {TRUE} {FALSE}"))
    assert list(table.xs("failed_claims", level="metric")["mean"]) == [50, 50]


def test_rouge_is_over_the_rows_that_have_a_reference(run):
    table, _, error = run(ROWS.assign(Gold=[TRUE] * 5 + [""] * 3))
    assert list(table.loc["new", "rouge1"][["n", "mean", "change"]]) == pytest.approx([5, 100, 100 / 6], abs=1e-3)
    assert "The reference is the column 'Gold'." in error


def test_a_system_in_a_column_named_summary_is_not_its_own_reference(run):
    table, *_ = run(ROWS.rename(columns={"old": "summary"}), columns="summary,new")
    assert "rouge1" not in table.loc["new"].index


@pytest.mark.parametrize(
    ("rows", "columns", "flags", "message"),
    [
        (ROWS, "old", [], "two columns"),
        (ROWS, "old,old", [], "one column cannot be both"),
        (ROWS, "old,newer", [], "no column named 'newer'"),
        (ROWS[:0], "old,new", [], "no rows to compare"),
        (ROWS.assign(gold="a", target="b"), "old,new", [], "Choose one with --reference-column"),
        (ROWS, "old,new", ["--out", "page.html"], "writes a table"),
    ],
)
def test_mistakes_are_named(run, rows, columns, flags, message):
    table, _, error = run(rows, *flags, columns=columns)
    assert table is None and message in error


@pytest.mark.parametrize(("column", "size"), [("reference", 20_001), ("new", 20_001), ("Article", 1_000_001)])
def test_an_oversized_text_gets_one_line_before_any_work(run, monkeypatch, column, size):
    monkeypatch.setattr("capelab.metrics.measures.Measures.of", lambda *_: pytest.fail("It measured."))
    table, _, error = run(ROWS.assign(**{column: [TRUE] * 7 + ["a" * size]}))
    assert table is None
    assert error == f"capelab: rows.csv, row 9: {column} has {size:,} characters; the limit is {size - 1:,}.\n"

"""A corpus is cleaned and split in one way, whether it comes from a file or from the Hub."""

import datasets
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capelab import StudyError
from capelab.common.memo import uncached
from capelab.data.corpora import Corpus, load_corpus
from capelab.data.splits import split_by_article


def articles(first, count):
    rows = [(f"n{n}", f"Bridge {n} was closed.", f"Bridge {n} is shut.") for n in range(first, first + count)]
    return pd.DataFrame(rows, columns=["id", "document", "summary"])


@pytest.fixture(params=["files", "hub"])
def load(request, tmp_path, monkeypatch):
    """`load({split: rows}, **sizes)` reads those rows from a folder, or from a stand-in for the Hub."""

    def read(parts, references=True, **sizes):
        for name, rows in parts.items():
            rows.to_csv(tmp_path / f"{name}.csv", index=False)
        hub = {name: datasets.Dataset.from_dict(rows.to_dict("list")) for name, rows in parts.items()}
        monkeypatch.setattr(datasets, "load_dataset", lambda *_: hub)
        name = str(tmp_path) if request.param == "files" else "someone/pairs"
        return load_corpus(Corpus(name=name, **sizes), 0, None, tmp_path, uncached, references)

    return read


def ids(loaded):
    return {name: list(rows["id"]) for name, rows in loaded.splits.items()}


@pytest.mark.parametrize("train", [None, 100])
@pytest.mark.parametrize(("grown", "size"), [("test", 150), ("validation", 40)])
def test_a_larger_drawn_split_keeps_the_other_and_the_first_training_pairs(load, train, grown, size):
    parts, sizes = {"train": articles(0, 400)}, {"train": train, "validation": 15, "test": 50}
    before, after = ids(load(parts, **sizes)), ids(load(parts, **sizes | {grown: size}))
    other = "validation" if grown == "test" else "test"
    assert len(after[grown]) == size and after[grown][: sizes[grown]] == before[grown]
    assert after[other] == before[other]
    assert after["train"][:195] == before["train"][:195]


@pytest.mark.parametrize("given_splits", [["train"], ["train", "test"], ["train", "validation", "test"]])
def test_every_split_starts_with_a_smaller_one_even_when_it_is_whole(load, given_splits):
    parts = {name: articles(100 * number, 60) for number, name in enumerate(given_splits)}
    sizes = {"train": 9, "validation": 5, "test": 7}
    small, whole = ids(load(parts, **sizes)), ids(load(parts, **sizes | dict.fromkeys(given_splits)))
    assert {name: whole[name][:size] for name, size in sizes.items()} == small


@given(st.integers(0, 24), st.integers(0, 24), st.integers(0, 24), st.integers(0, 24), st.integers(0, 9))
def test_no_size_changes_the_order_of_any_split(validation, test, other_validation, other_test, seed):
    one = split_by_article(articles(0, 50), validation, test, seed)
    other = split_by_article(articles(0, 50), other_validation, other_test, seed)
    for name in ("validation", "test"):
        shorter, longer = sorted((list(rows["id"][rows["split"] == name]) for rows in (one, other)), key=len)
        assert longer[: len(shorter)] == shorter
    first, second = (list(rows["id"][rows["split"] == "train"]) for rows in (one, other))
    assert [each for each in first if each in second] == [each for each in second if each in first]


def test_more_test_articles_leave_the_experts_their_pairs(open_own, corpus, tmp_path):
    copies = [corpus.assign(id=corpus["id"] + day, document=f"On {day}. " + corpus["document"]) for day in "abc"]
    pd.concat(copies).to_csv(tmp_path / "pairs.csv", index=False)
    before, after = open_own().contrast(), open_own("corpus.test=40").contrast()
    assert list(after.clean.index) == list(before.clean.index)
    assert list(after.noisy.index) == list(before.noisy.index)


def test_empty_damaged_and_leaked_pairs_are_left_out_and_counted(load):
    train, test = articles(0, 12).astype(object), articles(100, 3).astype(object)
    train.loc[[0, 1], "document"] = None, "  "
    train.loc[[2, 3], "summary"] = None, ""
    train.loc[4, "summary"] = "Caf\ufffd is shut."
    train.loc[5, "document"] = test.loc[0, "document"].upper()
    test.loc[1, "summary"] = None
    test.loc[2, "document"] = " Cafe\u0301 closed.\r\nIt may reopen. "
    loaded = load({"train": train, "validation": articles(200, 2), "test": test}, train=6)
    assert sorted(ids(loaded)["train"]) == sorted(train["id"][6:])
    assert dict(loaded.splits["test"]["document"]) == {
        "n100": "Bridge 100 was closed.",
        "n102": "Café closed.\nIt may reopen.",
    }
    assert loaded.left_out == {
        "the document or the summary is empty": 5,
        "the text has lost characters (it holds U+FFFD)": 1,
        "the article is also in a validation or test split": 1,
    }


def test_without_references_a_missing_summary_costs_no_document(load):
    loaded = load({"train": articles(0, 9).assign(summary=None)}, references=False, validation=2, test=3)
    assert [list(rows["summary"]) for rows in loaded.splits.values()] == [[""] * 4, [""] * 2, [""] * 3]


def test_a_corpus_with_no_sound_pair_is_refused(load):
    with pytest.raises(StudyError, match=r"has no usable training pairs\. 9 rows are left out .* is empty"):
        load({"train": articles(0, 9).assign(summary=None)})


def test_a_column_may_give_the_splits_and_an_unknown_one_is_named(tmp_path):
    rows = articles(0, 4).drop(columns="id").assign(Split=["train", " DEV", "test", "training"])
    settings = Corpus(name=str(tmp_path / "pairs.csv"))
    rows.to_csv(settings.name, index=False)
    found = ids(load_corpus(settings, 0, None, tmp_path, uncached))
    assert list(map(sorted, found.values())) == [["pair-1", "pair-4"], ["pair-2"], ["pair-3"]]
    rows.replace("test", "exam").to_csv(settings.name, index=False)
    with pytest.raises(StudyError, match="row 4: the split is 'exam'"):
        load_corpus(settings, 0, None, tmp_path, uncached)
    rows[:0].to_csv(settings.name, index=False)
    with pytest.raises(StudyError, match="no usable training pairs"):
        load_corpus(settings, 0, None, tmp_path, uncached)

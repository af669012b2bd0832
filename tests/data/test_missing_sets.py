"""A data folder that lacks some of the labelled sets, or all of them."""

import pytest

from capelab.common.errors import StudyError
from capelab.data.fetch.rows import SPLITS, write_rows
from capelab.data.labelled import load_labelled
from capelab.data.samples import BENCHMARK, read_sample
from capelab.report.course import find_notebook
from capelab.study.materials import Materials
from capelab.study.opening import check_inputs
from capelab.study.profile import load_profile


@pytest.fixture
def data_with(tmp_path, corpus):
    """`data_with("frank", ...)` is a data folder with fictional rows of these sets."""

    def make(*names):
        (folder := tmp_path / "data").mkdir()
        for name in names:
            for split in SPLITS:
                rows = corpus.assign(id=f"{name}-{split}-" + corpus["id"], doc_id=corpus["id"], label=corpus.index % 2)
                rows = rows.assign(dataset=name, split=split, origin="news")
                write_rows(folder / "consistency" / f"{name}.{split}.jsonl.gz", rows.to_dict("records"))
        return folder

    return make


@pytest.fixture
def check(own_profile, tmp_path):
    """`check(notebook, folder)` is a study on people's labels that has passed the checks before a run."""

    def run(notebook, folder, dae="shipped"):
        overrides = ["benchmark.data=human", "benchmark.parts=overlap,llm", f"detectors.dae={dae}"]
        study = Materials(load_profile(str(own_profile), overrides).settings, tmp_path / "cache", folder)
        check_inputs(study, [find_notebook(notebook)])
        return study

    return run


def test_the_benchmarks_name_a_missing_set_and_use_the_others(check, data_with, capsys):
    held = [name for name in BENCHMARK if name not in ("cogensumm", "factcc")]
    study = check("07", data_with(*held, "ragtruth"))
    said = capsys.readouterr().err
    assert "lacks them: cogensumm, factcc." in said and "--only tofueval,summedits`" in said
    assert set(study.detectors.llm_benchmark.everything["dataset"]) == {"ragtruth"}
    rows = study.detectors.benchmark.everything
    scores = rows[["dataset", "split", "id"]].assign(detector="bigrams", variant="", score=rows["label"])
    figures = study.detectors.benchmark.aggregate(scores, [])["detector_figures"].query("measure == 'auc'")
    assert dict(zip(figures["dataset"], figures["value"], strict=True)) == pytest.approx(
        dict.fromkeys([*held, "mean"], 100)
    )


def test_scores_of_only_the_other_benchmark_give_no_figures(check, data_with):
    detectors = check("07", data_with("frank", "ragtruth")).detectors
    scores = detectors.llm_benchmark.everything[["dataset", "split", "id"]]
    tables = detectors.benchmark.aggregate(scores.assign(detector="bigrams", variant="llm", score=0.5), [])
    assert tables["detector_figures"].empty


def test_the_benchmark_of_llms_may_have_no_set_at_all(check, data_with):
    assert check("07", data_with("frank")).detectors.llm_benchmark.everything.empty


@pytest.mark.parametrize("has_folder", [True, False])
def test_notebook_05_is_told_of_its_own_two_sets_before_any_work(check, data_with, capsys, has_folder):
    folder = data_with() if has_folder else None
    check("05", folder)
    assert "lacks them: xsumfaith, summeval." in capsys.readouterr().err
    assert load_labelled(folder).query("dataset in ['xsumfaith', 'summeval']").empty


@pytest.mark.parametrize(
    ("notebook", "dae", "sets", "message"),
    [("07", "shipped", ["ragtruth"], "at least one of its six"), ("03", "head", ["frank"], "--only xsumfaith")],
)
def test_what_a_run_cannot_do_without_stops_it_before_any_work(check, data_with, notebook, dae, sets, message):
    with pytest.raises(StudyError, match=message):
        check(notebook, data_with(*sets), dae)


def test_a_missing_corpus_comes_with_the_command_that_fetches_it_alone(data_with):
    with pytest.raises(StudyError, match="`capelab fetch --data DIR --only cnndm`"):
        read_sample(data_with(), "cnndm")

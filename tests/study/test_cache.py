import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pandas as pd
import pytest

from capelab import StudyError
from capelab.models.environment import environment
from capelab.study.cache import Cache
from capelab.study.records import COSTS


def with_cape(study):
    return study.contrast().at(1.0)


def work_done(study, monkeypatch):
    """Run CaPE, and return which kinds of work the cache had to compute."""
    done, fill, model = set(), Cache._fill, Cache.model

    def noting_fill(self, label, *rest):
        done.add(label)
        return fill(self, label, *rest)

    def noting_model(self, settings, job):
        return model(self, settings, lambda *folders: (done.add(f"training the {job.args[-1]}"), job(*folders)))

    with monkeypatch.context() as patch:
        patch.setattr(Cache, "_fill", noting_fill)
        patch.setattr(Cache, "model", noting_model)
        for summarizer in (study.base, with_cape(study)):
            summarizer.summarize(study.split("test")["document"])
    return done


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ("sweep.tolerance=0.5", set()),
        ("training.micro_batch=1", set()),
        ("corpus.test=5", {"tokenizing"}),
        ("decoding.max_tokens=9", {"summarizing, base", "summarizing, alpha 1"}),
        ("training.learning_rate=0.02", {"training the expert", "training the anti-expert", "summarizing, alpha 1"}),
        ("selection.noisy_share=0.2", {"training the anti-expert", "summarizing, alpha 1"}),
    ],
)
def test_a_changed_setting_recomputes_exactly_what_depends_on_it(open_own, monkeypatch, change, redone):
    assert {"finding entities", "training the expert"} < work_done(open_own(), monkeypatch)
    study = open_own(*change.split())
    assert {label.replace(study.base.weights.name, "base") for label in work_done(study, monkeypatch)} == redone


def doubling(seen):
    return lambda items: (seen.extend(items), [2 * item for item in items])[1]


def test_each_distinct_item_is_computed_once_and_a_damaged_one_again(tmp_path):
    seen = []
    assert Cache(tmp_path).map("", 1, ["bb", "a", "bb"], doubling(seen), 2) == ["bbbb", "aa", "bbbb"]
    with sqlite3.connect(tmp_path / "cache.sqlite") as database:
        database.execute("""UPDATE entries SET value = '"wrong"' WHERE value = '"aa"'""")
    database.close()
    assert Cache(tmp_path).map("", 1, ["a", "bb"], doubling(seen), 2) == ["aa", "bbbb"]
    (tmp_path / "cache.sqlite").write_bytes(b"not a database" * 99)
    assert Cache(tmp_path).map("", 1, ["bb"], doubling(seen), 2) == ["bbbb"]
    assert seen == ["a", "bb", "a", "bb"]


def test_a_damaged_model_is_trained_again(open_own):
    expert = with_cape(open_own()).weights.expert
    weights = (expert.folder / "model.safetensors").read_bytes()
    (expert.folder / "model.safetensors").write_bytes(weights[:-1] + bytes([weights[-1] ^ 1]))
    assert with_cape(open_own()).weights.expert.fingerprint == expert.fingerprint
    assert (expert.folder / "model.safetensors").read_bytes() == weights


def test_runs_that_share_a_cache_agree_and_build_a_model_once(tmp_path):
    items, builds = [str(number) for number in range(300)], []

    def run(_):
        cache = Cache(tmp_path)
        model = cache.model("m", lambda folder, _: builds.append((folder / "w").write_text("weights")))
        return cache.map("", 1, items, doubling([]), 3), model

    results = list(ThreadPoolExecutor(4).map(run, range(4)))
    assert results == [([2 * item for item in items], results[0][1])] * 4
    assert len(builds) == 1


def test_a_copied_cache_serves_everything(open_own, tmp_path, monkeypatch):
    work_done(open_own(), monkeypatch)
    (tmp_path / "cache").rename(tmp_path / "elsewhere")
    assert work_done(open_own(cache="elsewhere"), monkeypatch) == set()


KILLED_RUN = """
import os, signal, sys
from capelab import open_study
from capelab.models.training import optimize
from capelab.study.cache import Cache

profile, cache, stage = sys.argv[1:]
fill, save = Cache._fill, optimize._save

def die_on_third_call(function):
    calls = []
    def wrapper(*arguments):
        calls.append(1)
        return os.kill(os.getpid(), signal.SIGKILL) if len(calls) == 3 else function(*arguments)
    return wrapper

Cache._fill = lambda self, label, items, compute, chunk, unit: fill(
    self, label, items, *((die_on_third_call(compute), 2) if label.startswith(stage) else (compute, chunk)), unit
)
if stage == "training":
    optimize.SAVE_EVERY_SECONDS, optimize._save = 0, die_on_third_call(save)
study = open_study(profile, out_dir=cache + "-out", cache_dir=cache)
study.evaluate(study.contrast().at(1.0), "test")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(("stage", "kept"), [("finding entities", 4), ("training", 2), ("summarizing", 4)])
def test_a_killed_run_resumes_and_gives_the_uninterrupted_results(
    open_own, own_profile, tmp_path, monkeypatch, stage, kept
):
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN, own_profile, tmp_path / "killed", stage], check=False)
    assert killed.returncode == -signal.SIGKILL

    def finish(cache):
        left = []

        class Bar:
            def __init__(self, label, total, unit, done=0):
                left.append(total - done if label.startswith(stage) else None)

            __enter__ = update = lambda self, *_: self
            __exit__ = lambda self, *_: None  # noqa: E731

        for module in ("study.cache", "models.training.optimize"):
            monkeypatch.setattr(f"capelab.{module}.bar", Bar)
        study = open_own(cache=cache)
        rows = study.evaluate(model := with_cape(study), "test").drop(columns=COSTS)
        return rows, model.weights.fingerprint, next(filter(None, left))

    (resumed, weights, fewer), (whole, expected, work) = finish("killed"), finish("fresh")
    pd.testing.assert_frame_equal(resumed, whole)
    assert (weights, work - fewer) == (expected, kept)


def test_a_training_is_done_again_for_other_settings_but_not_for_another_micro_batch(open_own):
    def folder(*overrides):
        study = open_own(*overrides)
        return study.base.fine_tune(study.split("train").head(2)).weights.folder

    assert folder() == folder("training.micro_batch=1") != folder("training.learning_rate=0.02")


@pytest.mark.parametrize("package", ["ctranslate2", "transformers"])
def test_another_version_of_the_engine_writes_again(open_own, monkeypatch, package):
    work_done(open_own(), monkeypatch)
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version(name) + ".1" * (name == package))
    assert {label.partition(",")[0] for label in work_done(open_own(), monkeypatch)} == {"summarizing"}


def test_another_version_of_transformers_samples_again(open_own, monkeypatch):
    def computed():
        (study := open_own()).base.sample(["The old bridge"], study.settings.sampling)
        return len(study.cache.meter.computed)

    assert [computed(), computed()] == [1, 0]
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version(name) + ".1")
    assert computed() == 1


def test_each_precision_has_its_own_models_and_is_stated(open_own, monkeypatch):
    def trained(fp32):
        monkeypatch.setenv("CAPELAB_TRAIN_FP32", fp32)
        study = open_own()
        merged = with_cape(study)
        stated = environment("en_core_web_sm")["hardware"]["training_precision"]
        classifier = study.detectors.weights("factcc-style")
        return (study.base.history.precision, merged.history.precision, stated), merged.weights.fingerprint, classifier

    monkeypatch.setattr("capelab.models.training.optimize.has_fast_bfloat16", lambda: True)
    rounded, exact = trained(""), trained("1")
    assert (rounded[0], exact[0]) == (("", "bf16", "bf16"), ("", "fp32", "fp32"))
    assert rounded[1] != exact[1] and rounded[2] != exact[2]
    assert trained("0") == rounded


def test_a_full_cache_says_so_and_keeps_what_it_has(tmp_path, monkeypatch):
    def small(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 5")
        return database

    Cache(tmp_path).map("", 1, ["a"], doubling([]), 1)
    monkeypatch.setattr(sqlite3, "connect", small)
    with pytest.raises(StudyError, match="disk is full"):
        Cache(tmp_path).map("", 1, ["b" * 99_999], doubling([]), 1)
    assert Cache(tmp_path).map("", 1, ["a"], None, 1) == ["aa"]

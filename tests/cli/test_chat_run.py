"""A chat model's study, as its owner runs it: from documents alone to an adapter that plain PEFT loads."""

import re
import subprocess
import sys
from typing import get_args

import pandas as pd
import pytest

from capelab import StudyError, cape
from capelab.cape.outlook import base_problem
from capelab.cape.samples import finished
from capelab.cli import main
from capelab.data.example import ARTICLE
from capelab.models.summarizer import visible
from capelab.study import records
from capelab.study.settings import ChatExperiment


@pytest.fixture
def chat(tiny, corpus, own_profile):
    """The overrides that turn the tiny profile into one for a chat model, whose corpus has no summaries."""
    corpus[["id", "document"]].to_csv(own_profile.with_name("pairs.csv"), index=False)
    model = f"model.name={tiny('llama').folder} model.prompt=a{{document}}.b cape.variants=self"
    model += " training.lora_rank=2 training.learning_rate=0.1 decoding.no_repeat_ngram=1"
    ranking = "selection.detector=summac-zs selection.gap=1e-6 selection.likeness=1 selection.annotated=12"
    ranking += " selection.second_detector=null"
    return f"{model} {ranking} detectors.cover_model={tiny('nli', 1).folder}".split()


def test_documents_alone_give_an_adapter_whose_card_runs_it(chat, open_own, tmp_path, monkeypatch, capsys):
    flags = [f"--set={each}" for each in [*chat, f"cape.experiments={','.join(get_args(ChatExperiment))}"]]
    command = [sys.executable, "-m", "capelab", "run", "--profile=mine.yaml", *flags, "--out=out", "--cache=cache"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert re.findall(r"^(0\d)  ", result.stdout, re.MULTILINE) == ["09"] and "Recommendation: " in result.stdout
    assert result.stderr.count("The model on ") == 3
    rows = records.read(tmp_path / "out" / "results", "summaries").query("split == 'test'")
    rivals = {"expert_only", "dpo", "asking", "best_of", "random_control", "lead"}
    assert set(rows["system"]) == {"base", "cape_self", *rivals}
    contrasts = pd.read_csv(tmp_path / "out" / "figures" / "chat_contrasts.csv")
    assert set(contrasts["variant"].dropna()) == {"matched", "unmatched", "marked words"}
    assert rows["rouge1"].isna().all() and rows["consistent"].isin([0, 1]).all()

    folder = tmp_path / "out" / "models" / "cape_self"
    assert [path.name for path in folder.glob("*.safetensors")] == ["adapter_model.safetensors"]
    study = open_own(*chat, notebook="09")
    alpha = rows.loc[rows["system"] == "cape_self", "alpha"].iloc[0]
    (expected,) = study.contrast().at(alpha).summarize([ARTICLE])
    monkeypatch.chdir(folder)
    capsys.readouterr()
    exec(re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1], {})
    assert capsys.readouterr().out.strip() == expected != study.base.summarize([ARTICLE])[0]
    assert open_own(*chat, f"model.name={folder}").base.summarize([ARTICLE]) == [expected]


@pytest.mark.parametrize(("kind", "rank"), [("llama", 2), ("llama", "null"), ("t5", 2)])
def test_references_train_either_kind_of_model_with_or_without_adapters(open_own, tiny, kind, rank):
    study = open_own(f"model.name={tiny(kind).folder}", f"training.lora_rank={rank}", "model.base_pairs=4")
    contrast = study.contrast("token")
    models = study.base, contrast.expert, contrast.anti
    base, expert, anti = (model.load().state_dict() for model in models)
    expected = {name: base[name] + 0.5 * (expert[name] - anti[name]) for name in base}
    merged = contrast.at(0.5).load().state_dict()
    assert all(merged[name].allclose(expected[name], atol=1e-5) for name in base)
    moved = contrast.directions()
    distinct = dict(study.base.load().named_parameters())
    assert moved.expert == pytest.approx(sum((expert[n] - base[n]).square().sum() for n in distinct) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only=02"], "02_expert_training needs references"),
        (["--set=cape.experiments=filtered"], "the experiment filtered needs references"),
        (["--set=model.base_pairs=4"], "model.base_pairs trains on references"),
        (["--set=selection.detector=cover"], "would both rank and judge"),
        (["--set=selection.second_detector=cover"], "would both rank and judge"),
        (["--set=cape.variants=pp"], "has no summary column"),
    ],
)
def test_what_makes_no_sense_is_refused_before_any_work(chat, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("capelab.cli.run.execute")
    settings = [f"--set={each}" for each in chat]
    assert main(["run", "--profile=mine.yaml", *settings, *flags, "--out=out", "--cache=cache"]) == 1
    assert message in capsys.readouterr().err


def test_a_kill_during_sampling_loses_one_chunk(chat, open_own, monkeypatch):
    from capelab.models.decoding.writer import Writer

    documents, seen, real = [f"{a} {b}" for a in "abcdefgh" for b in "ijklmnop"], [], Writer._write

    def killed_in_the_second_chunk(self, texts):
        seen.append(len(texts))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return real(self, texts)

    whole = open_own(*chat, cache="other").noise.sample(documents)
    monkeypatch.setattr(Writer, "_write", killed_in_the_second_chunk)
    with pytest.raises(KeyboardInterrupt):
        open_own(*chat).noise.sample(documents)
    assert open_own(*chat).noise.sample(documents) == whole
    assert seen == [32, 32, 32]


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_a_long_document_is_cut_inside_its_prompt_for_writing_and_for_training(open_own, tiny, kind, monkeypatch):
    model = open_own(f"model.name={tiny(kind).folder}", "model.source_tokens=16").base.using(prompt="x {document} y z")
    long, seen = " ".join("abcdefghijklmnopqrstuvw"), "a b c d e f g h i j k"
    assert visible(model, [long]) == [seen]
    batch = model.encode(pd.DataFrame({"document": [long], "summary": ["q"]}))
    assert f"x {seen} y z <eos>" in model.tokenizer.decode(batch.inputs["input_ids"][0])
    monkeypatch.setattr("capelab.models.summarizer.Writer", lambda *_, steer: list)
    assert model.summarize([long, "a"]) == [f"x {seen} y z", "x a y z"]


def test_a_prompt_that_fills_the_input_is_refused(open_own):
    with pytest.raises(StudyError, match="leaves no room for a document"):
        open_own("model.source_tokens=16", f"model.prompt={'a.' * 8}").contrast()


def test_a_model_that_carries_the_dialogue_on_is_not_summarizing():
    chat = "Ann: Is the ferry running?\nBo: Not until noon."
    assert "speak as someone" in base_problem(["Bo: It may run later.", "Ann: Is it?"], [chat] * 2)
    assert base_problem(["Summary: Bo tells Ann that the ferry runs at noon."], [chat]) == ""


def test_too_few_pairs_of_samples_name_the_remedy(chat, open_own):
    with pytest.raises(StudyError, match=r"Only 0 of 12 documents .* lower selection.gap"):
        open_own(*chat, "selection.gap=5").contrast()


def chosen_pair(*samples, overlap=0.0):
    columns = ["summary", "score", "second_score"][: len(samples[0])]
    scored = pd.DataFrame(samples, columns=columns).assign(id="a", copied=0.5, length=8)
    return cape.best_and_worst(scored, 0.2, 0.15, overlap)[["summary_best", "summary_worst"]].to_numpy().tolist()


TRUE, FALSE = "The bridge shut in May for repairs.", "The bridge shut in June for repairs."


def test_the_better_sample_may_not_win_by_describing_the_text():
    vague = ("The article discusses a bridge and its repairs.", 0.99)
    assert chosen_pair(vague, (TRUE, 0.7), (FALSE, 0.1)) == [[TRUE, FALSE]]
    assert chosen_pair(vague, (FALSE, 0.1)) == []


@pytest.mark.parametrize("apart", [{"length": [30, 20]}, {"copied": [0.2, 0.5]}])
def test_nor_may_the_better_sample_be_much_longer_or_copy_much_less(apart):
    alike = pd.DataFrame({"id": "a", "summary": [TRUE, FALSE], "score": [0.9, 0.1], "copied": 0.5, "length": 20})
    assert len(cape.best_and_worst(alike, 0.2, 0.15)) == 1
    assert cape.best_and_worst(alike.assign(**apart), 0.2, 0.15).empty


def test_a_pair_is_nearly_the_same_text():
    samples = ("Repairs have closed a footbridge over the river.", 0.99), (TRUE, 0.7), (FALSE, 0.1)
    assert chosen_pair(*samples) == [[samples[0][0], FALSE]]
    assert chosen_pair(*samples, overlap=0.5) == [[TRUE, FALSE]]


@pytest.mark.parametrize(("second", "pairs"), [(0.9, [[TRUE, FALSE]]), (0.6, []), (0.1, []), (float("nan"), [])])
def test_both_detectors_must_see_the_gap(second, pairs):
    assert chosen_pair((TRUE, 0.9, second), (FALSE, 0.1, 0.5)) == pairs


def test_both_detectors_score_the_samples_and_are_named_as_choosing_them(chat, open_own):
    study = open_own(*chat, "selection.second_detector=summac-zs", notebook="09")
    samples = study.noise.ranked_samples(study.split("train").head(2))
    assert samples["second_score"].equals(samples["score"]) and samples["score"].notna().any()
    assert study.contrast().chosen_by.split() == ["summac-zs", "summac-zs"]


def test_the_better_sample_may_not_win_by_quoting_or_by_saying_less():
    samples = [("quoted", 0.99, 0.9, 20), ("short", 0.95, 0.4, 10), ("good", 0.8, 0.5, 19), ("bad", 0.1, 0.4, 20)]
    scored = pd.DataFrame(samples, columns=["summary", "score", "copied", "length"]).assign(id="a")
    assert list(cape.best_and_worst(scored, 0.2, 0.15).loc["a", ["summary_best", "summary_worst"]]) == ["good", "bad"]
    assert cape.best_and_worst(scored, 0.2, 1).loc["a", "summary_best"] == "quoted"
    assert cape.best_and_worst(scored, 0.8, 0.15).empty
    assert [finished(text) for text in ("It shut. It will", 'He said "No."', "Bridge shuts")] == [
        "It shut.",
        'He said "No."',
        "Bridge shuts",
    ]

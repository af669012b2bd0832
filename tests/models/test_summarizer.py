"""What a reader's own script hands to a summarizer."""

import shutil

import pytest

import capelab
from capelab import StudyError


def test_a_model_in_memory_keeps_its_own_generation_settings(open_own, tmp_path):
    study = open_own()
    model = study.base.load()
    model.generation_config.update(repetition_penalty=50.0, _from_model_config=False)
    model.save_pretrained(tmp_path / "mine")
    study.base.tokenizer.save_pretrained(tmp_path / "mine")
    in_memory, saved, base = (list(study.evaluate(each)["summary"]) for each in (model, tmp_path / "mine", study.base))
    assert in_memory == saved != base


def test_any_model_with_no_chat_template_is_refused(open_own, tiny, tmp_path):
    folder = shutil.copytree(tiny("llama").folder, tmp_path / "mine")
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(StudyError, match="no chat template"):
        open_own().evaluate(folder)


def test_only_a_list_of_texts_is_summarized(open_own, corpus):
    for documents in (corpus["document"][0], corpus, ["A text.", float("nan")]):
        with pytest.raises(StudyError, match="a list of documents"):
            open_own().base.summarize(documents)


@pytest.mark.parametrize("column", ["id", "document", "summary"])
def test_pairs_that_lack_a_value_are_refused(open_own, corpus, column):
    for pairs in (corpus.drop(columns=column), corpus.assign(**{column: corpus[column].shift()})):
        with pytest.raises(StudyError, match=f"a value in the column {column}"):
            open_own().base.fine_tune(pairs)


@pytest.mark.parametrize("content", ["{", "[]", '{"max_new_tokens": -1}'])
def test_damaged_generation_settings_get_one_line(tiny, tmp_path, content):
    folder = shutil.copytree(tiny("t5").folder, tmp_path / "mine")
    (folder / "generation_config.json").write_text(content)
    with pytest.raises(StudyError, match="mine cannot be loaded"):
        capelab.merge(folder, tiny("t5", 1).folder, tiny("t5", 2).folder, 1, tmp_path / "out")

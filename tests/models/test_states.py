"""A frozen encoder, whose states are kept in the cache, against the same work with no cache."""

import sqlite3
from contextlib import closing

import peft
import pytest
import torch

from capelab import StudyError
from capelab.common.stats import shuffled
from capelab.models.states import reuse_states
from capelab.study.cache import Cache
from capelab.study.profile import load_profile

each_kind = pytest.mark.parametrize("kind", ["t5", "bart"])
each_rank = pytest.mark.parametrize("rank", [None, 2])


@pytest.fixture
def frozen(open_own, tiny):
    def make(kind="t5", rank=2, *overrides):
        model = f"model.name={tiny(kind).folder}"
        return open_own(model, "training.frozen_encoder=true", f"training.lora_rank={rank}", *overrides)

    return make


@pytest.fixture
def encoded(monkeypatch):
    """The tokens of each input that has been encoded."""
    seen, blob = [], Cache.blob

    def noting(self, key, compute):
        return blob(self, key, lambda: (seen.append(tuple(key[-1])), compute())[1])

    monkeypatch.setattr(Cache, "blob", noting)
    return seen


def uneven(corpus):
    """Pairs whose documents differ in length."""
    return corpus.assign(document=[" ".join(text.split()[i % 5 : 7 + i % 9]) for i, text in enumerate(corpus.document)])


def plain(model, like, documents):
    inputs = like.tokenizer(list(documents), padding=True, truncation=True, max_length=32, return_tensors="pt")
    tokens = model.generate(
        inputs.input_ids, attention_mask=inputs.attention_mask, **like.usage.decoding.generation_options()
    )
    return [text.strip() for text in like.tokenizer.batch_decode(tokens, skip_special_tokens=True)]


@each_kind
@pytest.mark.parametrize("search", ["beams=1", "beams=3", "no_repeat_ngram=2", "min_tokens=5"])
def test_the_text_is_that_of_plain_generate(open_own, frozen, corpus, kind, search):
    pairs = uneven(corpus)
    pairs = pairs.assign(summary=[" ".join(text.split()[: len(text) % 7]) for text in pairs["document"]])
    study = frozen(kind, None, f"decoding.{search}", "training.epochs=4", "training.batch_size=6")
    model = study.base.fine_tune(pairs)
    expected = plain(model.load(), model, pairs["document"])
    assert model.summarize(pairs["document"]) == expected
    assert len({len(text.split()) for text in expected}) > 1


@each_kind
def test_the_samples_are_those_drawn_with_no_cached_states(open_own, frozen, tiny, corpus, kind):
    studies = frozen(kind), open_own(f"model.name={tiny(kind).folder}", cache="other")
    ours, usual = (each.base.sample(uneven(corpus)["document"][:3], each.settings.sampling) for each in studies)
    assert ours == usual


@each_kind
@each_rank
@pytest.mark.parametrize("preferences", [False, True])
def test_training_is_that_of_the_same_layers_with_no_cache(frozen, corpus, encoded, kind, rank, preferences):
    base, pairs = frozen(kind, rank, "training.learning_rate=0.001").base, uneven(corpus).head(8)
    pairs = pairs.assign(rejected="The old market") if preferences else pairs
    losses = base.train(model := base.trainable(), shuffled(pairs, 0))
    assert not encoded
    tuned = base.fine_tune(pairs)
    assert len(encoded) == pairs["document"].nunique()
    assert tuned.losses == pytest.approx(losses, rel=1e-4)
    start, weights = base.load().state_dict(), tuned.load().state_dict()
    # Attention ignores its keys' bias, so that gradient is only rounding, which Adam blows up.
    names = [name for name in weights if not name.endswith("k_proj.bias")]
    expected = (model.merge_and_unload() if rank else model).cpu().state_dict()
    torch.testing.assert_close(*([each[name] for name in names] for each in (weights, expected)), atol=1e-4, rtol=0)
    moved = [name for name in weights if not weights[name].equal(start[name])]
    assert all("decoder." in name and "embed_tokens" not in name for name in moved)
    assert [name for name in moved if name.endswith(("EncDecAttention.k.weight", "encoder_attn.k_proj.weight"))]


@each_kind
@each_rank
def test_each_article_is_encoded_once_for_every_expert_alpha_and_draw(frozen, encoded, kind, rank):
    study = frozen(kind, rank)
    documents = set(validation := study.split("validation")["document"])
    study.base.summarize(validation)
    for contrast in (study.contrast("pp"), study.contrast("pp", draw=1), frozen(kind, rank).contrast("lean")):
        documents |= {*contrast.clean["document"], *contrast.noisy["document"]}
        for alpha in (0.5, 1, 4):
            contrast.at(alpha).summarize(validation)
    assert sorted(encoded) == sorted({tuple(study.base.tokenizer(text).input_ids) for text in documents})


@each_kind
@pytest.mark.parametrize("change", ["weights", "embeddings", "settings"])
@pytest.mark.parametrize("as_folder", [False, True])
def test_another_encoder_never_gets_the_bases_states(frozen, encoded, tmp_path, kind, change, as_folder):
    study = frozen(kind)
    model, documents = study.base.load(), study.split("test")["document"]
    study.base.summarize(documents)
    if change == "settings":
        model.config.update({"layer_norm_epsilon": 0.5, "scale_embedding": True})
    else:
        list(model.get_encoder().parameters())[0 if change == "embeddings" else -1].data.neg_().add_(1)
    model.save_pretrained(tmp_path / "mine")
    study.base.tokenizer.save_pretrained(tmp_path / "mine")
    model.generation_config.max_length = 99  # so that the summaries are not the base's own entries
    rows = study.evaluate(tmp_path / "mine" if as_folder else model)
    assert len(encoded) == 2 * len(documents)
    assert list(rows["summary"]) == plain(
        type(model).from_pretrained(tmp_path / "mine") if as_folder else model, study.base, documents
    )


@each_kind
@pytest.mark.parametrize(("variant", "rank"), [("pp", 2), ("lean", 2), ("lean", None)])
def test_a_saved_adapter_holds_only_the_decoders_layers(frozen, tmp_path, kind, variant, rank):
    study = frozen(kind, rank)
    merged = study.contrast(variant).at(2)
    merged.weights.save(tmp_path / "saved", card="")
    loaded = peft.PeftModel.from_pretrained(study.base.load(), tmp_path / "saved")
    layers = [name for name, _ in loaded.named_modules() if name.endswith("lora_A")]
    assert len(layers) == {"t5": 22, "bart": 20}[kind] and all(".decoder." in name for name in layers)
    torch.testing.assert_close(loaded.merge_and_unload().state_dict(), merged.load().state_dict())


def test_a_step_by_hand_has_the_loss_of_the_first_step(frozen, corpus):
    base, pairs = frozen().base, corpus.head(2)
    batch = base.encode(pairs)
    logits = base.trainable()(**batch.inputs).logits
    loss = torch.nn.functional.cross_entropy(logits[batch.counted], batch.labels[batch.counted])
    assert base.fine_tune(pairs).losses == pytest.approx([loss.item()], rel=1e-5)


def test_states_are_stored_as_bytes_without_dropout_or_rounding_and_damaged_ones_are_made_again(
    tiny, tmp_path, encoded
):
    inputs = {"input_ids": torch.tensor([[7, 8, 9]]), "attention_mask": torch.ones(1, 3)}
    expected = tiny("t5").load().get_encoder()(**inputs)[0]
    encoder = reuse_states(tiny("t5").load(), Cache(tmp_path)).train().get_encoder()
    torch.testing.assert_close(encoder(**inputs)[0], expected)
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as database, database:
        assert database.execute("SELECT typeof(value), length(value) FROM entries").fetchall() == [("blob", 3 * 32 * 4)]
        database.execute("UPDATE entries SET value = zeroblob(384)")
    torch.testing.assert_close([encoder(**inputs)[0] for _ in range(2)], [expected] * 2)
    assert len(encoded) == 2


def test_decoding_never_gets_the_rounded_states_of_a_training(tiny, tmp_path):
    inputs = {"input_ids": torch.tensor([[7, 8, 9]]), "attention_mask": torch.ones(1, 3)}
    plain, ours = tiny("t5").load().get_encoder(), reuse_states(tiny("t5").load(), Cache(tmp_path)).get_encoder()
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        torch.testing.assert_close(rounded := ours(**inputs)[0], plain(inputs["input_ids"])[0].float())
    torch.testing.assert_close(exact := ours(**inputs)[0], plain(**inputs)[0])
    assert not torch.allclose(rounded, exact, atol=1e-4)


def test_an_entrys_seconds_include_its_blob_whether_or_not_that_was_found(tmp_path, monkeypatch):
    now, cache = [0.0], Cache(tmp_path)
    monkeypatch.setattr("capelab.study.cache.time.perf_counter", lambda: now[-1])

    def compute(items):
        return [len(cache.blob("shared", lambda: now.append(now[-1] + 5) or b"states")) for _ in items]

    for system in ("base", "merge"):
        with cache.metered() as meter:
            cache.map("", system, ["text"], compute, 1)
        assert meter.seconds == 5
    assert now == [0, 5]


def test_the_setting_has_its_own_trainings_and_leaves_the_keys_of_others_alone(open_own, frozen, corpus):
    usual = open_own().base
    assert "frozen" not in repr(usual.usage.training)
    models = usual, frozen("t5", None).base
    assert len({model.fine_tune(corpus.head(2)).weights.fingerprint for model in models}) == 2


def test_a_model_with_no_encoder_is_refused(frozen):
    with pytest.raises(StudyError, match=r"has no encoder to freeze\. Set training\.frozen_encoder to false"):
        _ = frozen("llama").given


def test_the_large_profile_freezes_its_encoder():
    settings = load_profile("xsum-large").settings
    assert settings.training.frozen_encoder
    assert (settings.corpus.name, settings.corpus.validation, settings.corpus.test) == ("xsum", 200, 600)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("t5", "training.frozen_encoder=true"),
        ("bart", "training.frozen_encoder=true"),
        ("t5", "decoding.beams=1"),
        ("bart", "decoding.beams=1"),
        ("t5", "decoding.beams=2"),
        ("llama", "decoding.beams=1"),
    ],
)
def test_a_steering_function_meets_each_text_with_its_own_input_whatever_the_batch(
    open_own, tiny, corpus, kind, settings
):
    base = open_own(f"model.name={tiny(kind).folder}", settings).base
    documents = list(uneven(corpus)["document"][:6])

    def only_its_own(read, logits):
        return torch.full_like(logits, -1e4).scatter(1, read, logits.gather(1, read))

    unsteered = base.summarize(documents)
    steered = base.summarize(documents, only_its_own)
    assert steered == [base.summarize([document], only_its_own)[0] for document in documents] != unsteered
    assert base.summarize(documents, lambda read, logits: logits) == unsteered == base.summarize(documents)

import pytest
import torch

from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.training import optimize
from capelab.models.training.train import Example, Training, encode, fine_tune

EXAMPLES = [Example("a b c", "d e"), Example("f g", "h i j k"), Example("l", "m"), Example("n o p q", "r s t")]


def train(tiny, tokenizer, examples=EXAMPLES, kind="t5", **settings):
    model = tiny(kind).load()
    return model, fine_tune(model, tokenizer, examples, 16, Training(**settings), seed=0)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_the_first_loss_is_the_models_own_cross_entropy(tiny, tokenizer, kind):
    texts = {"text": [e.source for e in EXAMPLES], "text_target": [e.target for e in EXAMPLES]}
    inputs = tokenizer(**texts, padding=True, return_tensors="pt")
    inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = -100
    expected = tiny(kind).load()(**inputs).loss.item()
    assert train(tiny, tokenizer, kind=kind)[1] == [pytest.approx(expected, rel=1e-5)]


def test_a_model_learns_its_pairs(tiny, tokenizer):
    model, _ = train(tiny, tokenizer, epochs=80, learning_rate=0.01)
    assert Generator(model, tokenizer, 16, Decoding())([e.source for e in EXAMPLES]) == [e.target for e in EXAMPLES]


def test_bfloat16_only_rounds_the_losses_and_leaves_the_weights_in_fp32(tiny, tokenizer, monkeypatch):
    _, exact = train(tiny, tokenizer, epochs=3)
    monkeypatch.setattr("capelab.models.training.optimize.has_fast_bfloat16", lambda: True)
    monkeypatch.delenv("CAPELAB_TRAIN_FP32")
    model, rounded = train(tiny, tokenizer, epochs=3)
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.02)
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


@pytest.mark.parametrize(
    ("device", "fp32", "expected"),
    [("cpu", "", True), ("cpu", "1", False), ("cuda", "", True), ("cuda", "1", False), ("mps", "", False)],
)
def test_fp32_can_be_asked_for_on_every_device(monkeypatch, device, fp32, expected):
    monkeypatch.setenv("CAPELAB_TRAIN_FP32", fp32)
    monkeypatch.setattr(optimize, "best_device", lambda: device)
    monkeypatch.setattr(optimize, "has_fast_bfloat16", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch, "autocast", lambda on, _, enabled: (on, enabled))
    assert optimize.autocast() == (device, expected)
    assert optimize.training_precision() == ("bf16" if expected else "fp32")


def test_micro_batches_give_the_whole_batchs_result(tiny, tokenizer):
    whole, pieces = (train(tiny, tokenizer, epochs=4, micro_batch=size)[1] for size in (4, 1))
    assert pieces == pytest.approx(whole, rel=1e-4)


def test_skipped_words_leave_the_loss_but_are_still_read(tiny, tokenizer):
    example = Example("a b", "c d e", skipped=[(2, 3)])
    inputs, labels, counted = encode(tiny("t5").load(), tokenizer, [example], 16, 16)
    assert counted.tolist() == [[True, False, True, True]]
    each = torch.nn.functional.cross_entropy(tiny("t5").load()(**inputs).logits[0], labels[0], reduction="none")
    assert train(tiny, tokenizer, [example])[1] == [pytest.approx(each[[0, 2, 3]].mean().item(), rel=1e-5)]

"""What depends on a GPU, with a stand-in for the card."""

import pytest
import torch

from capelab import StudyError
from capelab.models.checkpoint import DEVICE_VARIABLE, best_device
from capelab.models.decoding.generate import Decoding, Generator
from capelab.models.decoding.writer import Writer
from capelab.models.training.train import Example, Training, fine_tune


@pytest.fixture
def card(monkeypatch):
    """`card(...)` puts such a card in the machine. Models stay on the processor."""

    def install(capability=(8, 0), gigabytes=40, built_for=("sm_75", "sm_80", "sm_90a", "sm_100", "compute_120")):
        monkeypatch.delenv(DEVICE_VARIABLE, raising=False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(built_for))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (gigabytes * 2**30,) * 2)
        monkeypatch.setattr(torch.nn.Module, "to", lambda self, *_: self)

    return install


def holding(most, monkeypatch):
    """Decoding copies its sources, and runs out of memory beyond `most` of them. The list gets each batch's size."""
    sizes = []

    def search(_, sources):
        if len(sources) > most:
            raise torch.OutOfMemoryError
        sizes.append(len(sources))
        return sources

    monkeypatch.setattr(Generator, "_search", search)
    return sizes


def test_a_card_that_is_too_old_is_refused_with_the_way_to_the_processor(card, monkeypatch):
    card((6, 1))
    with pytest.raises(StudyError, match=r"capability 6\.1, and this build of PyTorch needs 7\.5.*device=cpu"):
        best_device()
    monkeypatch.setenv(DEVICE_VARIABLE, "cpu")
    assert best_device() == "cpu"


@pytest.mark.parametrize("kind", [{"capability": (7, 5)}, {"capability": (12, 0)}, {"built_for": ["gfx942"]}])
def test_another_card_is_used(card, kind):
    card(**kind)
    assert best_device() == "cuda"


@pytest.mark.parametrize(("gigabytes", "fits", "first"), [(3, 99, 2), (40, 99, 26), (40, 10, 6)])
def test_a_batch_grows_with_the_card_and_is_halved_until_it_fits(
    card, tiny, tokenizer, monkeypatch, gigabytes, fits, first
):
    model, sizes = tiny("t5").load(), holding(fits, monkeypatch)
    card(gigabytes=gigabytes)
    texts = [" ".join([letter] * (1023 - number)) for number, letter in enumerate("abcdefghij" * 4)][::-1]
    assert Generator(model, tokenizer, 1024, Decoding(beams=6))(texts) == texts
    assert sizes[0] == first


def test_a_card_that_is_too_small_gets_one_line(card, tiny, tokenizer, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    holding(0, monkeypatch)
    model, writer = tiny("t5").load(), Writer(tiny("t5"), 16, Decoding(), "")
    card()
    with pytest.raises(StudyError, match=r"too little memory.*device=cpu"):
        writer(["a", "b c"])
    monkeypatch.setattr(model, "to", full)
    with pytest.raises(StudyError, match=r"Lower training\.micro_batch.*device=cpu"):
        fine_tune(model, tokenizer, [Example("a", "b")], 16, Training(), 0)

"""The low-rank contrast, against a full SVD of the dense difference."""

import peft
import pytest
import torch

from capelab.cape.low_rank import top_directions

pytestmark = pytest.mark.filterwarnings("ignore:fan_in_fan_out", "ignore:.*save_embedding_layers", "ignore:.*tie_word")


def truncated(matrix, rank):
    left, sizes, right = torch.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] * sizes[:rank] @ right[:rank]


@pytest.mark.parametrize(("kind", "lora_rank"), [("t5", None), ("bart", None), ("gpt2", None), ("llama", 4)])
def test_the_lean_contrast_is_the_top_two_directions_of_token_contrast(open_own, tiny, tmp_path, kind, lora_rank):
    study = open_own(f"model.name={tiny(kind).folder}", f"training.lora_rank={lora_rank}")
    base, token = study.base, study.contrast("token")
    start, expert, anti = (model.load().state_dict() for model in (base, token.expert, token.anti))
    merged = study.contrast("lean").at(0.5)
    moved = {name: weight - start[name] for name, weight in merged.load().state_dict().items()}
    layers = [f"{layer}.weight" for layer in merged.weights.as_adapters.factors]

    assert len(layers) >= 4 and not [name for name in layers if "lm_head" in name or "embed" in name]
    assert not [name for name, move in moved.items() if name not in layers and move.any()]
    for name in layers:
        torch.testing.assert_close(moved[name], 0.5 * truncated(expert[name] - anti[name], 2), atol=1e-4, rtol=0)
    assert max(moved[name].abs().max() for name in layers) > 5e-3
    assert merged.history.chosen_by == {"entity_precision"} and len(merged.history.trainings) == 2

    merged.weights.save(tmp_path / "saved", card="")
    loaded = peft.PeftModel.from_pretrained(base.load(), tmp_path / "saved")
    assert loaded.peft_config["default"].r == 2
    torch.testing.assert_close(loaded.merge_and_unload().state_dict(), merged.load().state_dict())


def test_the_directions_are_the_same_every_time_and_leave_the_random_state_alone():
    torch.manual_seed(1)
    matrix, state = torch.randn(40, 30), torch.get_rng_state()
    first, second = top_directions(matrix, 2), top_directions(matrix, 2)
    assert first.up.equal(second.up) and torch.get_rng_state().equal(state)
    assert not top_directions(torch.zeros(4, 3), 2).up.any()


def test_the_random_control_can_be_cut_to_the_same_rank(open_own):
    control = open_own("cape.variants=lean").contrast("random").at(1)
    assert not control.history.chosen_by
    assert {len(down) for down, _ in control.weights.as_adapters.factors.values()} == {2}

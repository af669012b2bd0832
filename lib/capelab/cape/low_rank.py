"""A contrast with less noise: of each matrix's difference, only the few directions in which it is largest."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from capelab.cape.matching import ModelWeights
from capelab.models.adapters import IN_ENCODER, Factors, is_transposed, save_adapter
from capelab.models.checkpoint import Checkpoint
from capelab.models.summarizer import Summarizer


def low_rank(base: Summarizer, expert: Summarizer, anti: Summarizer, rank: int) -> Summarizer:
    """The base plus an adapter that holds the top `rank` singular directions of each layer's (expert - anti).

    As in any LoRA adapter, only linear layers move, and not the output's or a frozen encoder's. To choose alpha, merge
    this with the base in the anti-expert's place.
    """

    def build(folder: Path, _: Path) -> None:
        from torch.nn import Linear

        weights = ModelWeights(base.weights)
        better, worse = weights.matched(expert.weights), weights.matched(anti.weights)
        factors = {}
        for name, layer in weights.skeleton.named_modules():
            transposed = is_transposed(base.weights.origin, name)
            if transposed or (isinstance(layer, Linear) and layer is not weights.skeleton.get_output_embeddings()):
                difference = better[f"{name}.weight"].float() - worse[f"{name}.weight"].float()
                difference = difference.view(layer.weight.shape)
                if difference.any() or not re.fullmatch(IN_ENCODER, name):
                    factors[name] = top_directions(difference.T if transposed else difference, rank)
        save_adapter(base.weights.origin, factors, folder)

    key = ["low rank", 1, rank, *(model.weights.fingerprint for model in (base, expert, anti))]
    adapter = Checkpoint(f"rank {rank}", *base.store.model(key, build, shared=False))
    return replace(base.with_adapter(adapter), history=base.history | expert.history | anti.history)


def top_directions(matrix: Any, rank: int) -> Factors:
    """The product of this rank that is nearest to the matrix. A randomized SVD finds it far sooner than a full one."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        left, sizes, right = torch.svd_lowrank(matrix, min(rank + 14, *matrix.shape), niter=6)
    return Factors(down=right[:, :rank].T, up=left[:, :rank] * sizes[:rank])

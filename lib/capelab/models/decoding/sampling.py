"""Drawing several summaries of a text. A draw depends on its text and the seed, and not on its batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from capelab.common.memo import digest


@dataclass(frozen=True)
class Sampling:
    """`samples` summaries of each document, with each token drawn from the `top_k` likeliest."""

    samples: int = field(default=4, metadata={"ge": 2})
    temperature: float = field(default=0.9, metadata={"gt": 0})
    top_k: int = field(default=40, metadata={"ge": 1})

    def generation_options(self) -> dict[str, Any]:
        """The same settings, as transformers names them."""
        drawing = {"do_sample": True, "num_beams": 1, "temperature": self.temperature, "top_k": self.top_k, "top_p": 1}
        return drawing | {"num_return_sequences": self.samples}

    def chooser(self, sources: Sequence[Sequence[int]], seed: int) -> Callable[[Any, list[int]], Any]:
        """A function that draws the next token of the samples with these numbers, each by a generator of its own."""
        import torch

        seeds = [seed_of(source, seed) + number for source in sources for number in range(self.samples)]
        generators = [torch.Generator().manual_seed(each) for each in seeds]

        def choose(logits: Any, numbers: list[int]) -> Any:
            best = logits.topk(min(self.top_k, logits.shape[1]))
            chances = (best.values / self.temperature).softmax(-1).cpu()
            drawn = [
                torch.multinomial(row, 1, generator=generators[n]) for row, n in zip(chances, numbers, strict=True)
            ]
            return best.indices.cpu().gather(1, torch.stack(drawn))[:, 0]

        return choose


def seed_of(source: Sequence[int], seed: int) -> int:
    return int(digest(seed, source)[:7], 16)

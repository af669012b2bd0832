"""The model card that goes with a merged checkpoint."""

from __future__ import annotations

from collections.abc import Mapping

from capelab.cape.sweep import Choice
from capelab.models.summarizer import Usage


def model_card(base: str, alpha: float, details: str = "") -> str:
    """Markdown that names the base and alpha. `details` adds sections, such as the measured effect."""
    return (
        "---\npipeline_tag: summarization\ntags: [cape, merge]\n---\n\n"
        f"# CaPE merge of {base}\n\n"
        f"The weights are base + {alpha:g} x (expert - anti-expert), after Choubey et al. (2023). "
        "The base model's licence applies.\n\n"
        f"{details}".rstrip()
        + "\n"
    )


def study_card(base: str, usage: Usage, choice: Choice, data: str, effects: Mapping[str, object]) -> str:
    """A card that also says how to call the model, and how it differed from the base on `data`."""
    start = f"Put `{usage.prompt}` and a space before the article, and cut" if usage.prompt else "Cut"
    lines = ["## Use", "", f"{start} the input to {usage.source_tokens} tokens.", ""]
    lines += ["## Measured effect", "", f"On validation, the choice was {choice}.", ""]
    lines += [f"Change from the base on {data}:", "", *(f"- {metric}: {effect}" for metric, effect in effects.items())]
    return model_card(base, choice.alpha, "\n".join(lines))

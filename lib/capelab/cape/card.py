"""The model card that goes with a merged checkpoint."""


def model_card(base: str, alpha: float, details: str) -> str:
    """Markdown that names the base and alpha. `details` adds sections, such as the measured effect."""
    return (
        "---\npipeline_tag: summarization\ntags: [cape, merge]\n---\n\n"
        f"# CaPE merge of {base}\n\n"
        f"The weights are base + {alpha:g} x (expert - anti-expert), after Choubey et al. (2023). "
        "The base model's licence applies.\n\n"
        f"{details.rstrip()}\n"
    )

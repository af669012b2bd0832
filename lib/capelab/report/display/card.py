"""The card of a merged model. One that a study measured has the advice, the figures, and the code that runs it."""

import pandas as pd

from capelab.cape.contrasts import VARIANTS
from capelab.cape.sweep import Choice
from capelab.data import example
from capelab.models.checkpoint import auto_class, load_config
from capelab.models.summarizer import Summarizer
from capelab.report.evidence.advice import Advice
from capelab.report.record import About
from capelab.report.typesetting import as_markdown, markdown
from capelab.report.views import side_by_side

_CODE = """{imports}

folder = "."  # the folder that holds this card; an adapter loads the base that its adapter_config.json names
document = {document!r}

tokenizer = AutoTokenizer.from_pretrained(folder)
model = {loader}.from_pretrained(folder, dtype="float32")
{inputs}
output = model.generate(**inputs, generation_config=GenerationConfig.from_pretrained(folder))[0]
print(tokenizer.decode(output, skip_special_tokens=True))
"""
_CUT = "text = tokenizer.decode(tokenizer.encode({text}, add_special_tokens=False)[:{tokens}])"
_INPUTS = 'inputs = tokenizer({text}, truncation=True, max_length={tokens}, return_tensors="pt")'
_CHAT_INPUTS = """turns = [{{"role": "user", "content": {text}}}]
options = {{"enable_thinking": False, "strftime_now": datetime(2024, 7, 26).strftime, "return_tensors": "pt"}}
inputs = tokenizer.apply_chat_template(turns, add_generation_prompt=True, **options)
# Given as vectors, the prompt does not count in any rule against repeating.
inputs["inputs_embeds"] = model.get_input_embeddings()(inputs.pop("input_ids"))"""


def model_card(base: str, alpha: float, details: str) -> str:
    """Markdown that names the base and alpha. `details` adds sections, such as the measured effect."""
    return (
        "---\npipeline_tag: summarization\ntags: [cape, merge]\n---\n\n"
        f"# CaPE merge of {as_markdown(base)}\n\n"
        f"The weights are base + {alpha:g} x (expert - anti-expert), after Choubey et al. (2023). "
        "The base model's licence applies.\n\n"
        f"{details.rstrip()}\n"
    )


def running_code(model: Summarizer, as_adapter: bool) -> str:
    """A program that summarizes the fictional article with the saved model, and needs nothing of this project."""
    config, usage = load_config(model.weights.origin), model.usage
    loader = auto_class(config)
    imports = f"from transformers import {loader}, AutoTokenizer, GenerationConfig"
    if as_adapter:
        loader = loader.replace("AutoModel", "AutoPeftModel")
        imports = f"from peft import {loader}\nfrom transformers import AutoTokenizer, GenerationConfig"
    before, after = usage.around
    text, lines = f"{before!r} + document" if before else "document", []
    if after or not config.is_encoder_decoder:
        special = model.tokenizer.num_special_tokens_to_add() if after else 0
        lines.append(_CUT.format(text=text, tokens=model.room - special))
        text = f"text + {after!r}" if after else "text"
    lines.append((_INPUTS if config.is_encoder_decoder else _CHAT_INPUTS).format(text=text, tokens=usage.source_tokens))
    inputs = "\n".join(lines)
    if not config.is_encoder_decoder:
        imports = f"from datetime import datetime\n\n{imports}"
    return _CODE.format(imports=imports, document=example.ARTICLE, loader=loader, inputs=inputs)


def study_card(base: str, code: str, choice: Choice, advice: Advice, table: pd.DataFrame, about: About) -> str:
    """`table` compares the model with the base on the test articles. No text of those, or from them, is in the card."""
    method = f"The variant is `{about.variants[0]}`, which capelab's docs/methods.md describes."
    if rank := VARIANTS[about.variants[0]].rank:
        method += f" Of each linear layer's (expert - anti-expert), it keeps only the top {rank} singular directions."
    measured = (
        f"On validation, the choice was {choice}. These figures are from {table['n'].max():,} test articles of "
        f"{as_markdown(about.corpus_title)}. A change is over the articles that have a score for both models. A star "
        "marks p < 0.05, and a dagger a measure that chose the training data, or is like one that did."
    )
    sections = {
        "Recommendation": f"**{advice.verdict}.** {advice.reason}\n\n{markdown(advice.table)}",
        "Measured effect": f"{measured}\n\n{markdown(side_by_side(table))}",
        "Method": method,
        "Use": f"```python\n{code}```",
    }
    details = "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items())
    return model_card(base, choice.alpha, details)

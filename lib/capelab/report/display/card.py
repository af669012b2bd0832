"""The card of a model that a study measured: the advice, the figures, some summaries, and the code that runs it."""

import pandas as pd

from capelab.cape.card import model_card
from capelab.cape.contrasts import VARIANTS
from capelab.cape.sweep import Choice
from capelab.data import example
from capelab.models.checkpoint import auto_class, load_config
from capelab.models.summarizer import Summarizer
from capelab.report.evidence.advice import Advice
from capelab.report.evidence.comparisons import CHOSE_DATA
from capelab.report.names import METRIC_NAMES
from capelab.report.record import About
from capelab.report.views import Effect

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


def study_card(
    base: str, code: str, choice: Choice, advice: Advice, rows: pd.DataFrame, table: pd.DataFrame, about: About
) -> str:
    """`rows` are the test rows of the base and of the model, and `table` compares them."""
    method = f"The variant is `{about.variants[0]}`, which capelab's docs/methods.md describes."
    if rank := VARIANTS[about.variants[0]].rank:
        method += f" Of each linear layer's (expert - anti-expert), it keeps only the top {rank} singular directions."
    sections = {
        "Recommendation": f"**{advice.verdict}.** {advice.reason}",
        "Measured effect": f"On validation, the choice was {choice}.\n\n{_figures(table, about.corpus_title)}",
        "Before and after": "These are the models' own words, and may be false.\n\n" + _summaries(rows),
        "Method": method,
        "Use": f"```python\n{code}```",
    }
    return model_card(base, choice.alpha, "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items()))


def _figures(table: pd.DataFrame, data: str) -> str:
    base = table[table["system"] == "base"].set_index("metric")
    lines = [
        f"These figures are from {table['n'].max():,} test articles of {data}. Each n counts the articles that have a "
        "score, and a change is over those that have one for both models.",
        "",
        "| Measure | Base | This model | Change |",
        "|---|---|---|---|",
    ]
    for row in table[table["system"] != "base"].to_dict("records"):
        caution = " (it, or a judge like it, chose the training data)" if CHOSE_DATA in row["note"] else ""
        name = METRIC_NAMES[row["metric"]] + caution
        scores = [
            f"{each['mean']:.1f} (n = {each['n']:,})" if each["n"] else "no score"
            for each in (base.loc[row["metric"]], row)
        ]
        lines.append(f"| {name} | {scores[0]} | {scores[1]} | {Effect.of(row)} |")
    return "\n".join(lines)


def _summaries(rows: pd.DataFrame) -> str:
    """The first three that changed, as an indented block, in which Markdown reads nothing as markup."""
    summaries = rows.set_index("id").sort_index()
    is_base = summaries["system"] == "base"
    pairs = pd.DataFrame({"before": summaries.loc[is_base, "summary"], "after": summaries.loc[~is_base, "summary"]})
    blocks = []
    for name, before, after in pairs.query("before != after").head(3).itertuples():
        lines = [str(name), f"Before: {before}", f"After: {after}"]
        blocks.append("\n".join("    " + " ".join(line.split()) for line in lines))
    return "\n\n".join(blocks)

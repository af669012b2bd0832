"""The card of a model that a study measured: the advice, the figures, some summaries, and the code that runs it."""

from __future__ import annotations

import pandas as pd

from capelab.cape.card import model_card
from capelab.cape.sweep import Choice
from capelab.data import example
from capelab.models.summarizer import Usage
from capelab.report.advice import Advice
from capelab.report.comparisons import CHOSE_DATA
from capelab.report.names import METRIC_NAMES
from capelab.report.views import Effect

_CODE = """```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

folder = "."  # the folder that holds this card
document = {document!r}

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
inputs = tokenizer({text}, truncation=True, max_length={tokens}, return_tensors="pt")
print(tokenizer.decode(model.generate(**inputs)[0], skip_special_tokens=True))
```"""


def study_card(
    base: str, usage: Usage, choice: Choice, advice: Advice, table: pd.DataFrame, data: str, pairs: pd.DataFrame
) -> str:
    """`table` compares the model with its base on `data`. `pairs` has summaries `before` and `after`, by article."""
    text = f"{usage.prompt + ' '!r} + document" if usage.prompt else "document"
    sections = {
        "Recommendation": f"**{advice.verdict}.** {advice.reason}",
        "Measured effect": f"On validation, the choice was {choice}.\n\n{_figures(table, data)}",
        "Before and after": "These are the models' own words, and may be false.\n\n" + _summaries(pairs),
        "Use": _CODE.format(document=example.ARTICLE, text=text, tokens=usage.source_tokens),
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
        name = METRIC_NAMES[row["metric"]] + (" (it chose the training data)" if CHOSE_DATA in row["note"] else "")
        scores = [
            f"{each['mean']:.1f} (n = {each['n']:,})" if each["n"] else "no score"
            for each in (base.loc[row["metric"]], row)
        ]
        change = str(Effect.of(row)).replace("points", "words" if row["metric"] == "length" else "points")
        lines.append(f"| {name} | {scores[0]} | {scores[1]} | {change} |")
    return "\n".join(lines)


def _summaries(pairs: pd.DataFrame) -> str:
    """As an indented block, in which Markdown reads nothing as markup."""
    blocks = []
    for name, before, after in pairs[["before", "after"]].itertuples():
        lines = [str(name), f"Before: {before}", f"After: {after}"]
        blocks.append("\n".join("    " + " ".join(line.split()) for line in lines))
    return "\n\n".join(blocks)

"""Whether a text is in English, which is all that the default models understand."""

from functools import cache
from typing import Any

_ODDS = 1000  # a short English sentence that is full of foreign names can look a hundred times likelier as theirs
_CHARACTERS = 2000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_english(text: str) -> bool:
    """False only if another language is far likelier."""
    chances = dict(_identifier().rank(text[:_CHARACTERS].encode(errors="ignore")))
    return bool(_ODDS * chances["en"] > max(chances.values()))


def is_english_pair(document: str, summary: str) -> bool:
    """Two short texts are easier to tell together."""
    return is_english(summary) and is_english(f"{document[: _CHARACTERS - 200]} {summary[:200]}")

"""Words and sentences: the one place that decides where they begin and end."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache, wraps
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, TypeVar

from capelab.common.errors import StudyError

if TYPE_CHECKING:
    from spacy.language import Language

Reading = TypeVar("Reading")

SPACY_MODEL = "en_core_web_sm"
MAX_CHARACTERS = 1_000_000  # in one document or summary; also spaCy's own limit
MAX_SUMMARY_CHARACTERS = 20_000  # a judge reads each sentence, so a longer summary would take minutes

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
# A line break inside a sentence: no closing punctuation before it, and a small letter after it.
_WRAPPED_LINE = re.compile(r"(?<=[^\s.!?\"'”’])[ \t]*\r?\n[ \t]*(?=[a-z])")
_ENDLESS_WORD = re.compile(r"\S{300,}(?=\S)")  # spaCy takes quadratic time over a long run of punctuation
_TRAILING_OPENER = re.compile(r"\s(?:[\"'“‘`(\[]+)$")


@cache
def load_spacy(model: str = SPACY_MODEL) -> Language:
    """A spaCy pipeline, loaded once."""
    import spacy

    try:
        return spacy.load(model)
    except OSError as error:
        raise StudyError(
            f"The spaCy model {model} is not installed. Install it with: {sys.executable} -m spacy download {model}"
        ) from error


def spacy_version(model: str = SPACY_MODEL) -> str:
    """A pipeline's version. For an installed package this needs no import, which takes seconds."""
    try:
        return version(model)
    except PackageNotFoundError:
        return str(load_spacy(model).meta["version"])


@cache
def _sentencizer() -> Language:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def canonical(text: str) -> str:
    """One spelling for what looks the same: accents joined to their letters, and no Windows line ends.

    Half of an emoji, which JSON can hold and no tokenizer reads, becomes a question mark.
    """
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\r\n", "\n")


def words(text: str) -> list[str]:
    """Lower-cased runs of letters, and numbers with their separators kept (`1,200`, `3.5`)."""
    return _WORD.findall(text.lower())


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each of `words(text)` stands in the text, as [start, end)."""
    return [match.span() for match in _WORD.finditer(text)]


def cached_by_size(read: Callable[[str], Reading]) -> Callable[[str], Reading]:
    """Keeps the readings of the last 128 short texts and of one long one, which bounds memory by characters."""
    of_short, of_long = lru_cache(maxsize=128)(read), lru_cache(maxsize=1)(read)
    return wraps(read)(lambda text: (of_short if len(text) <= 20_000 else of_long)(text))


@cached_by_size
def sentences(text: str) -> tuple[str, ...]:
    """Split at sentence-final punctuation and at line breaks, except those that only wrap a sentence."""
    found: list[str] = []
    for line in _WRAPPED_LINE.sub(" ", text).splitlines():
        doc = _sentencizer()(_ENDLESS_WORD.sub(lambda run: "x" * len(run[0]), line))
        start = 0
        for span in doc.sents:
            end = span.end_char
            # spaCy leaves the next sentence's opening quote at the end of this one.
            opener = _TRAILING_OPENER.search(line, start, end)
            if opener and line[end : end + 1].strip():
                end = opener.start()
            found.append(line[start:end].strip())
            start = end
    return tuple(sentence for sentence in found if sentence)

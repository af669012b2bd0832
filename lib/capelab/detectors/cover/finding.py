"""One claim set against its document: what can be known without a model, and then what the models made of it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from capelab.common.text import word_spans
from capelab.detectors.base import Pair
from capelab.detectors.cover.claims import Claim, find_claims
from capelab.detectors.cover.document import Source, read_source
from capelab.detectors.evidence import content_stems, missing_from, terms
from capelab.metrics.entities import Span
from capelab.metrics.quantities import Quantity, bears_out, is_rival, quantities, unmatched

# What only its exact spelling can bear out: an address on the web or for mail, and a tag.
_LITERAL = re.compile(r"(?:https?://|www\.)[^\s<>()\"]*[\w/]|\b[\w.+-]{1,64}@[\w.-]*\w|</?\w{1,12}>")
_LOOKS_BACK = re.compile(r"\b(?:from|earlier|ago|before|previous|prior|last|vs|versus|compar|than|against|after)", re.I)
_CLAUSE_END = re.compile(r"[,;:] | (?:and|but|while|whereas) ")


@dataclass(frozen=True, eq=False)
class Finding:
    """The arrays have a value for each word of the claim. `CoverHead.read` gives the fields from `passes` on."""

    claim: Claim
    source: Source
    evidence: list[str]
    call: Pair  # the first reading's premise, and the claim after its context
    lacking: np.ndarray  # a content word or a quantity that the document lacks
    lacking_name: np.ndarray  # such a word with a capital or a digit
    elsewhere: np.ndarray  # a content word that the document has, but not in the premise
    wrong_value: np.ndarray  # an address that the document lacks, or a quantity in whose place it has another
    passes: int = 0  # how often it has been read
    probabilities: Sequence[float] = ()  # of entailment, neutral and contradiction, by the last reading
    doubtful: Sequence[bool] = ()  # the words that are likeliest to be wrong
    signals: dict[str, float] = field(default_factory=dict)  # what the score is a weighted sum of
    weights: list[float] = field(default_factory=list)  # one for each signal, and then the bias
    ceiling: float = 1.0  # the highest score that it can have
    score: float = math.nan

    @property
    def word_flags(self) -> np.ndarray:
        return np.column_stack([self.lacking, self.lacking_name, self.elsewhere]).astype(float)

    def wide_call(self, evidence: int) -> Pair:
        """What the second reading reads."""
        return self.source.passage(self.claim.text, evidence, self.claim.context, wide=True).premise, self.call[1]


def findings(document: str, summary: str, evidence: int) -> list[Finding]:
    source = read_source(document)
    return [
        examine(
            claim._replace(text=source.respell(claim.text), context=source.respell(claim.context)), source, evidence
        )
        for claim in find_claims(summary, source.words)
    ]


def examine(claim: Claim, source: Source, evidence: int) -> Finding:
    text = claim.text
    passage = source.passage(text, evidence, claim.context)
    stated, absent = quantities(text), unmatched(text, source.values)
    in_premise = quantities(passage.premise)
    wrong = [each for each in absent if any(is_rival(other, each) for other in in_premise)]
    wrong += [each for each in stated if each not in absent and _is_misplaced(each, text, source)]
    wrong += [each for each in stated if _is_out_of_date(each, f"{claim.context} {text}", source)]
    strange = [each.span() for each in _LITERAL.finditer(text) if not _has_literal(source, each[0])]
    lacking = np.where(_words_in(stated, text), _words_in(absent, text), missing_from(source.rarity, text))
    is_name = [text[start].isdigit() or (start > 0 and text[start].isupper()) for start, _ in word_spans(text)]
    return Finding(
        claim,
        source,
        passage.evidence,
        (passage.premise, f"{claim.context} {text}".strip()),
        lacking=lacking,
        lacking_name=lacking & is_name,
        elsewhere=~lacking & missing_from(terms(passage.premise), text),
        wrong_value=_words_in([*wrong, *strange], text),
    )


def _has_literal(source: Source, literal: str) -> bool:
    """An address may leave out its scheme or the end of its path."""
    bare = re.sub(r"^(?:https?://)?(?:www\.)?|/$", "", literal.lower())
    return bool(re.search(rf"(?:(?<![\w.-])|(?<=www\.)){re.escape(bare)}(?![\w-]|\.\w)", source.text.lower()))


def _is_misplaced(stated: Quantity, claim: str, source: Source) -> bool:
    """Whether the document gives this value only for something else, and gives another in the claim's own words."""
    before, after = _CLAUSE_END.split(claim[: stated.start])[-1], _CLAUSE_END.split(claim[stated.end :])[0]
    years = [claim[each.start : each.end] for each in quantities(claim) if each.unit == "year" and each != stated]
    others = quantities(f"{before}, {after}")
    topic = content_stems(" ".join([before, after, *years]))
    about_it = [own for own, held in zip(source.quantities, source.terms, strict=True) if topic <= held]
    given = [each for own in about_it for each in own]
    rivals = [each for each in given if is_rival(each, stated) and not any(bears_out(each, o, claim) for o in others)]
    is_specific = len(topic) > (stated.unit in ("weekday", "day", "month", "time"))  # plans are often moved
    return is_specific and bool(rivals) and not any(bears_out(each, stated, claim) for each in given)


def _is_out_of_date(stated: Quantity, claim: str, source: Source) -> bool:
    """Whether only a table's column for an earlier year has this value, and the claim gives it as the present one."""
    cells = zip(source.quantities, source.periods, strict=True)
    periods = {period for own, period in cells if any(bears_out(each, stated, claim) for each in own)}
    names_its_year = any(re.search(rf"{period}\b", claim) for period in periods)
    return bool(periods) and "" not in periods and not names_its_year and not _LOOKS_BACK.search(claim)


def _words_in(found: Sequence[Quantity | Span], text: str) -> np.ndarray:
    """For each word of the text, whether it lies in one of these, which start with their place."""
    return np.array([any(each[0] < end and start < each[1] for each in found) for start, end in word_spans(text)])

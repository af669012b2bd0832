"""A document as cover reads it: its statements with their speakers, and the passage that bears on a claim."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from capelab.common.text import cached_by_size, canonical, words
from capelab.detectors.cover import tables
from capelab.detectors.cover.claims import PRONOUN_FIRST, Claim, statements
from capelab.detectors.evidence import Index, content_stems, terms
from capelab.detectors.tidying import recase, usual_spellings
from capelab.metrics.entities import stop_words
from capelab.metrics.quantities import is_respelling, quantities, spelled_out

SHORT_DOCUMENT = 100  # words; the first reading takes one of this length whole
WORDS_PER_SENTENCE = 20  # where the evidence has fewer words than this for each sentence allowed, context is added
WHOLE_DOCUMENT, WIDE_PASSAGE = 300, 190  # words; the second reading takes the one whole, or else the other

_TIME = r"[\[(]?\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?[\])]?"
_SPEAKER = re.compile(
    rf"(?:{_TIME} ?)?([a-z]{{1,30}}\.? [a-z]{{1,30}}|[#\w][\w#'’-]{{0,30}}\.?(?: [A-Z\d][\w'’.-]{{0,30}}){{0,2}})"
    rf"( \([^()]{{1,30}}\))?(?:,? (?:[\w ,/-]{{1,20}} )?{_TIME})? ?:(?:\s+|$)"
)
_CONVERSES = re.compile(r"\b(?:[Ii]|[Yy]our?|[Ww]e)\b|\?")
# After a word with a capital, `I` may be a numeral, as in `World War I`.
_FIRST_PERSON = re.compile(
    r"\b[A-Z]\w* I\b(?!['’])|\b([Ii]['’](?:ll|m|ve|d)|[Ii] am|[Ii] have|[Ii]|[Mm]e|[Mm]y)\b(?![.'’-]\w)"
)
_THIRD_PERSON = {"i'll": " will", "i'm": " is", "i am": " is", "i've": " has", "i have": " has", "i'd": " would"}
_THIRD_PERSON |= {"my": "'s"}
_NAMES_THE_TEXT = re.compile(
    r"\b[Tt]h(?:e|is) (?:given |provided |news )?(article|passage|text|document|transcript|conversation|dialogue)\b"
)


class Passage(NamedTuple):
    evidence: list[str]  # the sentences that best cover a claim, as the document has them, in its order
    premise: str  # what the model reads: those sentences and their context


class Source(Index):
    """`sentences` are as a model reads them. `words` are in lower case, and names are there with a capital too."""

    def __init__(self, document: str) -> None:
        found = [each for each in statements(document) if each.text]
        labels = [None if each.kind == "cell" else _SPEAKER.match(each.text) for each in found]
        speakers = [label[1] for label in labels if label]
        takes_turns = len(speakers) >= max(2, len(re.findall(r"(?m)^.*\w", document)) / 3) and any(labels[:5])
        if takes_turns and (len(set(speakers)) < len(speakers) or _CONVERSES.search(document)):
            found = _with_speakers(found, labels)
        super().__init__([_closed(each) for each in found] or [canonical(document)])
        self._quotes = list(_quoted(found, document)) or [[document]]
        self.periods = [tables.earlier_period(each.text) if each.kind == "cell" else "" for each in found] or [""]
        self.text = " ".join(self.sentences)
        self.words = {*words(self.text), *words(document)}
        self.quantities = [quantities(sentence) for sentence in self.sentences]
        self.values = list({each._replace(start=0, end=0) for each in chain(*self.quantities, quantities(document))})
        self.words |= {f"{each.value:g}" for each in self.values}
        self._spellings = usual_spellings("\n".join(self.sentences))
        self.words |= {name for word, name in self._spellings.items() if name.istitle() and word not in stop_words()}
        self._lengths = [len(sentence.split()) for sentence in self.sentences]

    def respell(self, claim: str) -> str:
        """The claim with the document's capitals if it has none, and its spelling of a time or of a rounded value."""
        claim = spelled_out(recase(claim, self._spellings))
        stated = quantities(claim)
        shared = self.shared(telling_terms(claim)) if stated else []
        for ours in reversed(stated):
            spellings = [
                (weight, -abs(theirs.value - ours.value), sentence[theirs.start : theirs.end])
                for weight, sentence, own in zip(shared, self.sentences, self.quantities, strict=True)
                for theirs in own
                if is_respelling(theirs, ours)
            ]
            _, gap, spelling = max(spellings, default=(0, 0, ""))
            if spelling and (gap or ours.value % 1 or ours.unit == "time"):  # the models can read `twelve` as 12
                claim = claim[: ours.start] + spelling + claim[ours.end :]
        return claim

    def passage(self, claim: str, limit: int, context: str = "", wide: bool = False) -> Passage:
        """Up to `limit` sentences of evidence for a claim. The premise also covers the claim's `context`."""
        wanted = telling_terms(claim)
        ranked = self.covering(wanted, 2 * limit) or [0]
        evidence = sorted(ranked[:limit])
        read = {*evidence, *self.covering(telling_terms(context), 1)}
        if ranked[0] and PRONOUN_FIRST.match(self.sentences[ranked[0]]):
            read.add(ranked[0] - 1)
        if sum(self._lengths) <= (WHOLE_DOCUMENT if wide else SHORT_DOCUMENT):
            read = set(range(len(self.sentences)))
        elif wide or not content_stems(claim) <= terms(self.sentences[ranked[0]]):
            room = (WIDE_PASSAGE if wide else WORDS_PER_SENTENCE * limit) - sum(self._lengths[each] for each in read)
            for position in chain(ranked, self._by_nearness(wanted)):
                if room > 0 and position not in read:
                    read.add(position)
                    room -= self._lengths[position]
        premise = " ".join(self.sentences[position] for position in sorted(read))
        if named := _NAMES_THE_TEXT.search(claim):  # a model does not know that its premise is `the article`
            premise = f"The {named[1]} says: {premise}"
        quotes = dict.fromkeys(quote for position in evidence for quote in self._quotes[position])
        return Passage([own for own in quotes if not any(own in other for other in quotes if other != own)], premise)

    def _by_nearness(self, wanted: set[str]) -> list[int]:
        """Every position, by how much its sentence and those around it share with the claim."""
        shared = self.shared(wanted)
        near = [
            math.fsum(shared[other] / 2 ** abs(other - own) for other in range(max(0, own - 3), len(shared))[:7])
            for own in range(len(shared))
        ]
        return sorted(range(len(near)), key=lambda position: -near[position])


def telling_terms(text: str) -> set[str]:
    """Its stemmed words and pairs of words, less those that hold only stop words."""
    content = content_stems(text)
    return {term for term in terms(text) if not content.isdisjoint(term.split())}


def _quoted(found: list[Claim], document: str) -> Iterator[list[str]]:
    """Each statement as it was written. A table's row comes after the header, which its first row's place holds."""
    header: list[str] = []
    for each in found:
        quote = document[each.start : each.end].strip()
        header = (quote.splitlines()[:-1][:1] or header) if each.kind == "cell" else []
        yield [*header, quote]


def _closed(statement: Claim) -> str:
    """With a mark at its end, since a premise has no lines."""
    mark = "" if re.search(r"[.!?:;,][\"'”’)]?$", statement.text) else ":" if statement.kind == "heading" else "."
    return spelled_out(statement.text) + mark


def _with_speakers(found: list[Claim], labels: list[re.Match[str] | None]) -> list[Claim]:
    """Each sentence of a dialogue starts with its speaker, and is quoted from the start of its turn if that is near."""
    spoken = []
    turn, turn_start = None, 0
    for sentence, label in zip(found, labels, strict=True):
        if label:
            turn, turn_start = label, sentence.start
        if not turn or sentence.kind == "cell":
            spoken.append(sentence)
        elif said := sentence.text[label.end() if label else 0 :]:
            name = turn[1].title() if turn[1].islower() else turn[1]
            speaker = label[0].replace(turn[1], name, 1) if label else f"{name}: "
            start = turn_start if sentence.start - turn_start < 150 else sentence.start
            spoken.append(sentence._replace(start=start, text=f"{speaker.strip()} {_in_third_person(said, name)}"))
    return spoken


def _in_third_person(said: str, speaker: str) -> str:
    """Ben's `I'll cook` becomes `Ben will cook`, since NLI models are poor at telling who `I` is."""
    return _FIRST_PERSON.sub(
        lambda word: speaker + _THIRD_PERSON.get(word[1].lower().replace("’", "'"), "") if word[1] else word[0], said
    )


@cached_by_size
def read_source(document: str) -> Source:
    """Neighbouring rows often share their document, and `score` asks twice of each of its 128 rows."""
    return Source(document)

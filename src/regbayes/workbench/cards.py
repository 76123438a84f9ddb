"""Documents as the pages show them: the text with its codes' passages marked, and the codes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from typing import NamedTuple, TypeAlias

import regex

from regbayes.constraints.documents.matching import RowMatcher
from regbayes.corpus.reading import Reading
from regbayes.corpus.tokens import tokenize
from regbayes.logic.formulas import Term
from regbayes.workbench.documents import Document, search_terms
from regbayes.workbench.project import Project
from regbayes.workbench.published import published_evidence
from regbayes.workbench.results import Evidence, Result
from regbayes.workbench.selection import Filters, last_changes, shown_codes, shown_tones
from regbayes.workbench.versions import Version

_QUOTED = regex.compile("“([^”]+)”")
_BY_HAND = "It was coded by hand."
_LEAD = 80  # characters that an excerpt keeps before its first mark

_Span: TypeAlias = tuple[int, int, str]
"""Its start, its end, and its kind: "passage", "word" or "found". Later ones lie on top."""


class Chip(NamedTuple):
    name: str
    probability: float | None
    """None if it was given by hand."""
    why: str
    is_by_rule: bool
    change: str = ""
    """In a list of changes: "gained" or "lost"."""
    tone: str = ""
    is_tone_by_hand: bool = False


class Card(NamedTuple):
    document: Document
    pieces: list[tuple[str, str]]
    """The text as read, each piece with the kind of its mark, if any."""
    chips: list[Chip]
    is_by_hand: bool
    """Was it coded by hand, with every code of the present codebook settled?"""


def cards(
    project: Project,
    result: Result | None,
    rows: Sequence[int],
    filters: Filters,
    longest: int | None = None,
) -> list[Card]:
    """Make the cards of some rows. The filters say what to mark, and `longest` where to cut."""
    documents = project.documents.at(rows)
    evidence = project.results.evidence(result, rows) if result else {}
    if result is not None:
        version = project.versions.all[result.summary.inputs.version]
        evidence |= published_evidence(project.published, version, rows)
    reading = result.summary.reading if result else Reading()
    texts = [reading.read((x.text,))[0] for x in documents]
    found = _matches(texts, _filter_words(project, result, filters))
    made = []
    for document, text, searched in zip(documents, texts, found, strict=True):
        row = document.row
        own = evidence.get(row, {})
        chips = list(_chips(project, result, row, own, filters)) if result else []
        marked = [x.name for x in chips if x.name in own and x.probability is not None]
        marked = [filters.code] if filters.code in marked else marked
        spans = [x for name in marked for x in _evidence_spans(text, own[name])]
        lead = searched[-1] if searched else next(iter(spans), None)
        spans = [*sorted(spans, key=lambda x: x[2]), *searched]
        pieces = _pieces(text, spans, lead, longest or len(text))
        settled = project.hand.settled(row, project.versions.current)
        is_by_hand = bool(project.hand.is_coded[row]) and None not in settled.values()
        made.append(Card(document, pieces, chips, is_by_hand))
    return made


def _chips(
    project: Project, result: Result, row: int, evidence: Mapping[str, Evidence], filters: Filters
) -> Iterator[Chip]:
    version = project.versions.all[result.summary.inputs.version]
    by_hand = project.hand.settled(row, version) if project.hand.is_coded[row] else {}
    given = before = shown_codes(project, result, row)
    tones, hand_tones = shown_tones(project, result, row), project.hand.settled_tones(row, version)
    newer, replaced = _newer_chips(project, row, version, result.concepts)
    yield from newer
    if filters.kind == "changed" and (changes := last_changes(project)):
        before = [x for x, was in zip(result.concepts, changes.before[row], strict=False) if was]
    if filters.kind == "mistaken":
        unseen = result.arrays.unseen_codes[row]
        before = [x for x, was in zip(result.concepts, unseen, strict=False) if was]
    for k, name in enumerate(result.concepts):
        is_asked = filters.kind == "doubtful" and name == filters.code
        if name in replaced or (name not in given and name not in before and not is_asked):
            continue
        change = "absent" if name not in given else "" if name in before else "gained"
        change = "lost" if name in before and name not in given else change
        source, _, why = evidence.get(name, Evidence("", [], ""))
        if by_hand.get(name) is not None:
            yield Chip(name, None, _BY_HAND, False, change, tones.get(name, ""), name in hand_tones)
        else:
            arrays = result.arrays
            is_taken_back = source == "hand"
            own = arrays.unseen_probabilities if is_taken_back else arrays.probabilities
            yield Chip(
                name,
                float(own[row, k]),
                why * (not is_taken_back),
                source == "rule",
                change,
                tones.get(name, ""),
            )


def _newer_chips(
    project: Project, row: int, fitted: Version, concepts: Sequence[str]
) -> tuple[list[Chip], set[str]]:
    """The hand codes that a result has no concept for, and its concepts that they replace.

    The codebook may have changed since it was fitted. A deleted concept is replaced by nothing.
    """
    now, hand = project.versions.current, project.hand
    if not hand.is_coded[row]:
        return [], set()
    known = {(name, fitted.keys[name]) for name in concepts}
    said = {x: y for x, y in hand.settled(row, now).items() if (x, now.keys[x]) not in known}
    tones = hand.settled_tones(row, now)
    chips = [Chip(x, None, _BY_HAND, False, "", tones.get(x, ""), True) for x in said if said[x]]
    judged = frozenset().union(*(now.keys[x] for x in said if said[x] is not None))
    kept = frozenset().union(*now.keys.values())
    is_replaced = {x: fitted.keys[x] & judged or fitted.keys[x].isdisjoint(kept) for x in concepts}
    return chips, {name for name in concepts if is_replaced[name]}


def _filter_words(project: Project, result: Result | None, filters: Filters) -> list[Term]:
    terms = list(project.matches.terms(filters.words))
    terms += [Term(x.text, excluded=x.is_excluded) for x in search_terms(filters.search)]
    if result is not None and filters.rule:
        codebook = project.versions.all[result.summary.inputs.version].codebook
        claims = (x for x in codebook.claims if x.name == filters.rule)
        terms += [x for claim in claims for atom in codebook.word_atoms(claim) for x in atom.terms]
    return terms


def _matches(texts: list[str], terms: list[Term]) -> list[list[_Span]]:
    spans: list[list[_Span]] = [[] for _ in texts]
    if terms and any(map(str.strip, texts)):
        tokens = tokenize(texts)
        assert tokens.start is not None and tokens.end is not None
        for k in RowMatcher(tokens).positions(terms):
            spans[tokens.document[k]].append((int(tokens.start[k]), int(tokens.end[k]), "found"))
    return spans


def _evidence_spans(text: str, evidence: Evidence) -> Iterator[_Span]:
    """Each passage that is not the whole text, and in them the word that the reason names."""
    size = len(" ".join(text.split()))
    yield from ((a, b, "passage") for a, b in evidence.passages if b - a < size - 2)
    if word := _QUOTED.search(evidence.why):
        escaped = regex.escape(word[1])
        for pattern, (start, end) in product([rf"\b{escaped}\b", escaped], evidence.passages):
            if found := regex.search(pattern, text, pos=start, endpos=end):
                yield found.start(), found.end(), "word"
                return


def _pieces(
    text: str, spans: list[_Span], lead: _Span | None, longest: int
) -> list[tuple[str, str]]:
    """A long text is cut to `longest` characters, which hold the span `lead`."""
    first = 0
    if len(text) > longest and lead is not None and lead[1] > longest:
        first = min(max(lead[0] - _LEAD, 0), len(text) - longest)
    shown = text[first : first + longest]
    kinds = [""] * len(shown)
    for start, end, kind in spans:
        start, end = (min(max(x - first, 0), len(shown)) for x in (start, end))
        kinds[start:end] = [kind] * (end - start)
    pieces, place = [("…", "")] * (first > 0), 0
    for kind, run in groupby(kinds):
        pieces.append((shown[place : (place := place + len(list(run)))], kind))
    return pieces + [("…", "")] * (first + longest < len(text))

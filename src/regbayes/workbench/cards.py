"""Documents as the pages show them: the text with its codes' passages marked, and the codes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from typing import NamedTuple

import regex

from regbayes.constraints.documents.matching import RowMatcher
from regbayes.corpus.reading import Reading
from regbayes.corpus.tokens import tokenize
from regbayes.logic.formulas import Term
from regbayes.workbench.documents import Document, search_terms
from regbayes.workbench.passages import SelectedPassage, passages_of
from regbayes.workbench.project import Project
from regbayes.workbench.published import published_evidence
from regbayes.workbench.results import Evidence, Result
from regbayes.workbench.selection import Filters, last_changes, shown_codes, shown_tones
from regbayes.workbench.versions import Version

_QUOTED = regex.compile("“([^”]+)”")
_BY_HAND, _IN_BULK = "It was coded by hand.", "It was given to a selection."
_LEAD = 80  # characters that an excerpt keeps before its first mark

_N_HUES = 8  # those of list.css


class _Span(NamedTuple):
    start: int
    end: int
    kind: str
    """One of "passage", "word", "chosen" and "found". Later spans lie on top."""
    code: str = ""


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
    is_in_bulk: bool = False


class Card(NamedTuple):
    document: Document
    pieces: list[tuple[str, str]]
    """The text as read, each piece with the kind of its mark, if any."""
    chips: list[Chip]
    is_by_hand: bool
    """Was it coded by hand, with every code of the present codebook settled?"""
    piece_codes: list[tuple[str, ...]]
    """For each of `pieces`, the codes whose passages hold it, the topmost first."""
    hues: dict[str, int]
    """For each code that has a mark."""
    passages: list[SelectedPassage]
    """The passages that people selected."""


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
        spans = [x for name in marked for x in _evidence_spans(text, name, own[name])]
        passages = passages_of(project, row, text) if result else []
        chosen = [_Span(x.start, x.end, "chosen", x.code) for x in passages]
        lead = searched[-1] if searched else next(iter([*chosen, *spans]), None)
        spans = [*sorted(spans, key=lambda x: x.kind), *chosen, *searched]
        pieces, codes = _pieces(text, spans, lead, longest or len(text))
        settled = project.hand.settled(row, project.versions.current)
        is_by_hand = bool(project.hand.is_coded[row]) and None not in settled.values()
        hues = _hues({x for own in codes for x in own}, project.versions.current.concepts)
        made.append(Card(document, pieces, chips, is_by_hand, codes, hues, passages))
    return made


def _hues(marked: set[str], concepts: list[str]) -> dict[str, int]:
    """Give each code its usual hue, or the next free one if another code in the text has that."""
    hues = dict[str, int]()
    for name in sorted(marked):
        own = concepts.index(name) if name in concepts else 0
        free = (x % _N_HUES for x in range(own, own + _N_HUES))
        hues[name] = next((x for x in free if x not in hues.values()), own % _N_HUES)
    return hues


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
        elif name in project.hand.in_bulk(row, version):
            yield Chip(name, None, _IN_BULK, False, change, tones.get(name, ""), is_in_bulk=True)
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
    if not (fixed := hand.fixed(row, now)) and not hand.is_coded[row]:
        return [], set()
    known = {(name, fitted.keys[name]) for name in concepts}
    said = {x: y for x, y in fixed.items() if (x, now.keys[x]) not in known}
    tones = hand.settled_tones(row, now)
    chips = [Chip(x, None, _BY_HAND, False, "", tones.get(x, ""), True) for x in said if said[x]]
    judged = frozenset().union(*(now.keys[x] for x in said))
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
            found = _Span(int(tokens.start[k]), int(tokens.end[k]), "found")
            spans[tokens.document[k]].append(found)
    return spans


def _evidence_spans(text: str, code: str, evidence: Evidence) -> Iterator[_Span]:
    """Each passage that is not the whole text, and in them the word that the reason names."""
    size = len(" ".join(text.split()))
    yield from (_Span(a, b, "passage", code) for a, b in evidence.passages if b - a < size - 2)
    if word := _QUOTED.search(evidence.why):
        escaped = regex.escape(word[1])
        for pattern, (start, end) in product([rf"\b{escaped}\b", escaped], evidence.passages):
            if found := regex.search(pattern, text, pos=start, endpos=end):
                yield _Span(found.start(), found.end(), "word", code)
                return


def _pieces(
    text: str, spans: list[_Span], lead: _Span | None, longest: int
) -> tuple[list[tuple[str, str]], list[tuple[str, ...]]]:
    """Split a text into marked pieces and their codes. A long one is cut to include `lead`."""
    first = 0
    if len(text) > longest and lead is not None and lead.end > longest:
        first = min(max(lead.start - _LEAD, 0), len(text) - longest)
    shown = text[first : first + longest]
    marks: list[tuple[str, tuple[str, ...]]] = [("", ())] * len(shown)
    for start, end, kind, code in spans:
        for k in range(max(start - first, 0), min(end - first, len(shown))):
            marks[k] = kind, tuple(filter(None, dict.fromkeys([code, *marks[k][1]])))
    runs, place = [("…", "", tuple[str, ...]())] * (first > 0), 0
    for (kind, codes), run in groupby(marks):
        runs.append((shown[place : (place := place + len(list(run)))], kind, codes))
    runs += [("…", "", ())] * (first + longest < len(text))
    return [x[:2] for x in runs], [x[2] for x in runs]

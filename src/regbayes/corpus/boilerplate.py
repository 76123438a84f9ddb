"""Find the text that an export added and no respondent wrote: placeholders and repeated lines.

Both are learned from the same sample of rows, however the corpus is cut into batches.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import TypeAlias

import numpy as np

from regbayes.corpus.reading import NON_ANSWERS, Cells, Reading, line_key
from regbayes.corpus.words import normalize

Sample: TypeAlias = list[tuple[int, Cells]]
"""Sampled rows, each with the random key by which it was drawn."""

_SAMPLE_ROWS, _EACH_END = 2000, 3000  # rows, and characters from each end of a long text
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # its multiples spread evenly, and have no period
_FEWEST_PLACEHOLDERS, _PLACEHOLDER_SHARE = 3, 0.01
_FEWEST_LINES, _LINE_SHARE, _NEARLY_ALL = 10, 0.05, 0.9
_FEWEST_WORDS, _UNSPACED_LENGTH = 5, 15

_LACK = """no not none nothing n't didn without missing empty blank skipped unanswered unspecified
    omitted withheld redacted unavailable kein keine keinen nicht ohne leer pas non aucun aucune
    sans vide sin ninguna ninguno geen niet nessun nessuna sem não"""
_OF_A_FORM = """answer answers answered response responses comment comments text review
    entered description verbatim provided supplied specified submitted
    recorded stated question field positive negative applicable skipped unanswered unspecified
    omitted withheld redacted angabe angaben angegeben antwort kommentar beantwortet réponse
    commentaire renseigné précisé respuesta comentario comentarios especificado contesta antwoord
    ingevuld risposta commento resposta informado"""
_BETWEEN = """a an the this that there is are was were has have did do t by for to and but only
    just any left leave write written give given provide enter available user respondent customer
    participant reviewer guest rating additional further free feedback de gemacht vorhanden
    entry input value data content media image photo attachment inaudible"""
_LACKING, _FORM_WORDS = set(_LACK.split()), set(_OF_A_FORM.split())
_PLACEHOLDER_WORDS = _LACKING | _FORM_WORDS | set(_BETWEEN.split())
_MACHINE_MADE = re.compile(r"(?:\$\{|\{\{).+\}|#(?:NAME\?|REF!|VALUE!|NULL!)|\\N")
_PROMPT = re.compile(r"(?i)(?:please )?(?:type|enter|write|add) (?:\w+ ){,3}here\W*")
_LONGEST_PLACEHOLDER = 120  # characters


def sample_of(rows: Sequence[Cells], first: int = 0) -> Sample:
    """Draw a batch's part of the sample. The batch starts at row `first` of the corpus."""
    keys = np.arange(first, first + len(rows), dtype=np.uint64) * _GOLDEN_RATIO
    drawn = np.argsort(keys)[:_SAMPLE_ROWS].tolist()
    return [(int(keys[k]), tuple(map(_ends, rows[k]))) for k in drawn]


def merged(samples: Iterable[Sample]) -> Sample:
    """The sample of several batches together."""
    whole: Sample = []
    for sample in samples:
        whole = sorted(whole + sample)[:_SAMPLE_ROWS]
    return whole


def learned(reading: Reading, sample: Sample) -> Reading:
    """Add the placeholders and repeated lines of this sample to the settings for reading."""
    reading = reading._replace(placeholders=(), repeated_lines=())
    if not reading.leaves_out:
        return reading
    rows = [[reading.read_cell(x)[0].strip() for x in cells] for _, cells in sample]
    if set(NON_ANSWERS) <= set(reading.non_answers):  # a user's own list is all that they want
        reading = reading._replace(placeholders=_placeholders(rows))
    return reading._replace(repeated_lines=tuple(sorted(map(line_key, _repeated_lines(rows)))))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _EACH_END else f"{text[:_EACH_END]} {text[-_EACH_END:]}"


def _placeholders(rows: list[list[str]]) -> tuple[str, ...]:
    """Texts that recur letter for letter, and say only that there is no answer.

    Recurring is not enough, since a fifth of a survey may answer "the economy".
    """
    fewest = max(_FEWEST_PLACEHOLDERS, _PLACEHOLDER_SHARE * len(rows))
    counts = Counter(x for x in chain(*rows) if len(x) <= _LONGEST_PLACEHOLDER)
    return tuple(sorted(x for x, n in counts.items() if n >= fewest and _says_no_answer(x)))


def _says_no_answer(text: str) -> bool:
    words = set(re.findall(r"[^\W\d_]+", normalize(text)))
    if _MACHINE_MADE.fullmatch(text) or _PROMPT.fullmatch(text):
        return True
    if not words or not words <= _PLACEHOLDER_WORDS:
        return False
    is_marked = text.startswith(("(", "[", "<", "{", "--", "__")) or "_" in text
    return is_marked or bool(words & _LACKING and words & _FORM_WORDS)


def _repeated_lines(rows: list[list[str]]) -> list[str]:
    """Lines that many texts have, and nearly always beside a rarer line: the writer's own.

    An answer that many people give also stands alone. A short line, which may be an item of a
    list, counts only if nearly every text has it, and a single word never does.
    """
    found = []
    for column in zip_longest(*rows, fillvalue=""):
        texts = [{" ".join(x.split()) for x in text.split("\n")} - {""} for text in column if text]
        counts = Counter(chain(*texts))
        n_beside_rarer: defaultdict[str, int] = defaultdict(int)
        for lines in texts:
            rarest = min(map(counts.__getitem__, lines))
            for line in lines:
                n_beside_rarer[line] += 2 * rarest <= counts[line]
        for line, n in counts.items():
            share = _LINE_SHARE if _is_long(line) else _NEARLY_ALL
            if n >= max(_FEWEST_LINES, share * len(texts)) and (" " in line or _is_long(line)):
                is_everywhere = n >= _NEARLY_ALL * len(texts)
                found += [line] * (n_beside_rarer[line] >= (0.5 if is_everywhere else 0.8) * n)
    return list(set(found))


def _is_long(line: str) -> bool:
    is_unspaced = " " not in line and not line.isascii()
    return len(line) >= _UNSPACED_LENGTH if is_unspaced else len(line.split()) >= _FEWEST_WORDS

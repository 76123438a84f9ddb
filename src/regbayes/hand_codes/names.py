"""The codes that a person may give, and what one answer implies for the others."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from regbayes._types import Floats
from regbayes.errors import RegBayesError, did_you_mean, listing
from regbayes.formats.columns import BOOLEANS, NO_VALUE, loosely
from regbayes.hand_codes.labels import NONE, concept_named, split_labels
from regbayes.hand_codes.tones import TONES, read_tone, split_tone, tone_named

if TYPE_CHECKING:
    from regbayes.logic.codebook import Codebook

MARKS = BOOLEANS | dict.fromkeys(TONES, 1.0)
"""What a cell in a code's own column may hold."""


class CodeNames:
    """The codes that may be given. `names` has the concepts, the parents, and then `otherwise`."""

    def __init__(
        self,
        concepts: Sequence[str],
        parents: Mapping[str, Sequence[str]],
        otherwise: str | None,
        toned: Sequence[str] = (),
    ) -> None:
        def under(name: str) -> list[str]:
            return [x for child in parents.get(name, ()) for x in (child, *under(child))]

        self.names = [*concepts, *parents, *([otherwise] if otherwise else [])]
        self.n_concepts, self.otherwise = len(concepts), otherwise
        self.toned = toned
        self.place = {name: k for k, name in enumerate(self.names)}
        self.find = cache(lambda label: concept_named(label, self.names))
        self.concepts = self.names[: self.n_concepts]
        self.are_numbered = any(name[:1].isdigit() for name in concepts)
        self._under = {
            self.place[name]: [self.place[x] for x in under(name) if x in self.place]
            for name in sorted(parents, key=lambda name: len(under(name)))
        }

    @classmethod
    def of(cls, codebook: Codebook) -> CodeNames:
        concepts = [str(x.name) for x in codebook.concepts]
        return cls(concepts, codebook.parents, codebook.otherwise, codebook.toned)

    def known(self, codes: Floats) -> dict[str, bool]:
        """Map the codes' names to a row's 1s and 0s, and leave out those that were not judged."""
        return {x: y == 1 for x, y in zip(self.names, codes.tolist(), strict=True) if y == y}

    def made_of(self) -> Iterator[tuple[int, list[int]]]:
        """Yield the place of each parent and of `otherwise`, with those of its concepts."""
        for parent, below in self._under.items():
            yield parent, [k for k in below if k < self.n_concepts]
        if self.otherwise:
            yield len(self.names) - 1, list(range(self.n_concepts))

    def not_asked(self, asked: Collection[str]) -> frozenset[str]:
        """Return the codes that are left undecided if a coder is asked only about `asked`."""
        decided = {self.names[k] for k, own in self.made_of() if self._are_in(own, asked)}
        return frozenset(self.names) - {*asked, *decided}

    def _are_in(self, places: list[int], names: Collection[str]) -> bool:
        return all(self.names[k] in names for k in places)

    def split(self, text: str) -> list[str]:
        """Split a cell into its labels, each a code with or without a tone."""
        return split_labels(text, lambda label: self.find(self._code_and_tone(label)[0]))

    def are_codes(self, text: str) -> bool:
        labels = self.split(text)
        return bool(labels) and all(self.find(self._code_and_tone(x)[0]) for x in labels)

    def named_in(self, labels: Iterable[str]) -> set[str]:
        return {name for x in labels if (name := self.find(self._code_and_tone(x)[0]))}

    def refuse(self, label: str) -> NoReturn:
        hint = did_you_mean(label, self.names) or f" The codes are {listing(self.names)}."
        raise RegBayesError(
            f"'{label:.40}' is not a code.{hint} Put semicolons between codes, and write "
            f"'{NONE}' for no code."
        )

    def tones(
        self, labels: Iterable[str], marks: Iterable[tuple[str, str]], of_row: str = ""
    ) -> tuple[tuple[str, str], ...]:
        """Read the tones in a row's labels or columns by code. Codes without one get `of_row`."""
        said = [(self.find(code), tone) for code, tone in map(self._code_and_tone, labels)]
        said = said or [(x, y * (y in TONES)) for x, y in marks if MARKS.get(y) == 1]
        if of_row == "-" and any(name in self.toned and not tone for name, tone in said):
            raise RegBayesError(
                "the tone '-' may mean a complaint or a gap. Write 'complaint', or nothing."
            )
        of_row = "" if of_row.lower() in NO_VALUE else of_row
        typed = ((str(name), tone or of_row) for name, tone in said if name in self.toned)
        return tuple((name, read_tone(tone)) for name, tone in typed if tone)

    def _code_and_tone(self, label: str) -> tuple[str, str]:
        code, tone = split_tone(label)
        is_whole = self.find(label) and loosely(self.find(label) or "") == loosely(label)
        is_tone = tone and (tone_named(tone) or (self.toned and not self.find(label)))
        return (code, tone) if is_tone and not is_whole and self.find(code) else (label, "")

    def from_labels(self, labels: frozenset[str]) -> Floats:
        """Return 1 for the named codes and 0 for the rest; NaN below a parent that stands alone."""
        labels = frozenset(self._code_and_tone(label)[0] for label in labels)
        codes = np.zeros(len(self.names))
        for label in sorted(labels):
            if name := self.find(label):
                codes[self.place[name]] = 1
            elif label.lower() != NONE:
                self.refuse(label)
        empty = [x for x in labels if self.find(x) in (None, self.otherwise)]
        if empty and len(empty) < len(labels):
            raise RegBayesError(f"'{min(empty)}' means no code, but the row has a code too.")
        for parent, below in self._under.items():
            if (codes[below] == 1).any():
                codes[parent] = 1
            elif codes[parent] == 1:
                codes[below] = np.nan
        if self.otherwise:
            codes[-1] = bool(empty)
        return codes

    def completed(self, codes: Floats) -> Floats:
        """Fill in what a row of 0/1 columns implies for parents, children and `otherwise`."""
        codes = codes.copy()
        families = [(k, below, 1) for k, below in self._under.items()]
        if self.otherwise:
            families.append((len(codes) - 1, list(range(len(codes) - 1)), 0))
        for head, below, if_any in families:
            given = [self.names[k] for k in below if codes[k] == 1]
            is_empty = all(codes[k] == 0 for k in below if k < self.n_concepts)
            if codes[head] == 1 - if_any and given:
                raise RegBayesError(f"'{given[0]}' is 1, but '{self.names[head]}' is {1 - if_any}.")
            if codes[head] == 1 - if_any:
                codes[below] = 0
            elif given:
                codes[head] = if_any
            elif is_empty and np.isnan(codes[head]):
                codes[head] = 1 - if_any
        return codes

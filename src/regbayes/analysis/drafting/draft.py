"""Draft a frame of themes under parents, split and join them, and write them as a codebook."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
import regex

from regbayes._types import Bools, Ints
from regbayes.analysis.drafting.groups import divided, main_groups, middle, ward
from regbayes.analysis.drafting.material import DraftingCorpus
from regbayes.analysis.drafting.names import free_name, joined, leading_words
from regbayes.analysis.found_words import term_for
from regbayes.coding.algebra import unit
from regbayes.coding.non_answers import codes_for_non_answers
from regbayes.constraints.matching import Matcher
from regbayes.corpus.reading import bare
from regbayes.errors import RegBayesError, counted
from regbayes.logic import statements as s
from regbayes.logic.formulas import Term
from regbayes.logic.printer import show_statement, show_term

N_THEMES, N_SEEDS = 20, 10
_N_QUOTES, _QUOTE_WORDS, _QUOTE_CHARACTERS = 3, 8, 160  # a quote reads best at this many words
_SAME_QUOTE = 0.8  # as a cosine
_THEMES_A_PARENT, _WORDS_A_PARENT = 3.3, 3
_DONT_KNOW, _MANY_UNSURE, _FEW_THEMES = "Don't know", 0.02, 5
_HEADING = """\
# A draft of {codes} from {rows}. Each size counts the rows that hold one of the code's words.
# Rename, join or delete codes, and take out any word that could mean something else.
"""


class Theme(NamedTuple):
    name: str
    seeds: Sequence[Term]
    size: int = 0
    """How many rows hold a seed."""
    quotes: Sequence[str] = ()
    rows: Sequence[int] = ()
    """The rows that the quotes come from."""
    parent: str = ""
    definition: str = ""


class Drafter:
    """Proposes themes for one corpus, under names that are not `taken`."""

    def __init__(
        self,
        material: DraftingCorpus,
        taken: Set[str] = frozenset(),
        n_seeds: int = N_SEEDS,
        quoted: Bools | None = None,
    ) -> None:
        """Start a draft. `quoted` marks the rows from which quotes may come, if not all."""
        self._may_quote = True if quoted is None else quoted[material.row]
        self.material, self._taken, self._n_seeds = material, set(taken), n_seeds

    def frame(self, n_themes: int = N_THEMES) -> list[Theme]:
        """Propose at most `n_themes` themes, grouped by parent, with the largest first."""
        unsure = self._dont_know() if n_themes > _FEW_THEMES else []
        groups = [x[: self._n_seeds] for x in main_groups(self.material, n_themes - len(unsure))]
        seeds = [self.material.words[v] for group in groups for v in group]
        themes = [self.theme(group, seeds) for group in groups]
        by_size = sorted(zip(themes, groups, strict=True), key=lambda pair: -pair[0].size)
        families = sorted(self._families(by_size), key=lambda own: -sum(x.size for x in own))
        return [theme for family in families for theme in family] + unsure

    def theme(self, group: Ints, others: Iterable[str] = ()) -> Theme:
        """Make a theme of a group of words. It excludes the phrases of `others` that hold one."""
        words = [self.material.words[v] for v in group]
        apart = [x for x in others if x not in words and not set(words).isdisjoint(x.split())]
        seeds = [*map(term_for, words), *(term_for(x, excluded=True) for x in apart)]
        names = [joined(leading_words(self.material, group)), joined(words[:3])]
        return self.measured(Theme(free_name(names, self._taken), seeds))

    def split(self, theme: Theme) -> list[Theme]:
        """Split a theme in two. Seeds that cannot be placed stay with the first."""
        known = self.material.places(x.text for x in theme.seeds if not x.excluded)
        if len(halves := divided(self.material, known, 2)) < 2:
            raise RegBayesError(
                f"'{theme.name}' cannot be split: it needs two words that several documents have."
            )
        self._taken.discard(theme.name)
        first, second = (self.theme(x)._replace(parent=theme.parent) for x in halves)
        left = [x for x in theme.seeds if x not in (*first.seeds, *second.seeds)]
        return [
            self.measured(first._replace(seeds=[*first.seeds, *left])),
            self.measured(second._replace(seeds=[*second.seeds, *(x for x in left if x.excluded)])),
        ]

    def join(self, themes: Sequence[Theme]) -> Theme:
        """Join themes into one with all their seeds, under the name and the parent of the first."""
        seeds = dict.fromkeys(x for theme in themes for x in theme.seeds)
        wanted = {x.text for x in seeds if not x.excluded}
        kept = [x for x in seeds if not (x.excluded and x.text in wanted)]
        return self.measured(themes[0]._replace(seeds=kept, definition=""))

    def measured(self, theme: Theme) -> Theme:
        """Return the theme with the size and the quotes that its seeds give it."""
        material, passages = self.material, self.material.passages
        hits = np.unique(passages.of_token[self._matcher.positions(theme.seeds)])
        quoted = self._typical(np.flatnonzero(np.isin(material.chosen, hits) & self._may_quote))
        return theme._replace(
            size=len(np.unique(passages.row[hits])) + len(self._non_answers(theme)),
            quotes=[_shortened(material.texts[x]) for x in quoted],
            rows=material.row[quoted].tolist(),
        )

    def records(self, theme: Theme) -> dict[str, tuple[int, float]]:
        """Give each seed's number of rows, and its cosine to the theme or NaN."""
        material, tokens = self.material, self.material.passages.corpus.tokens
        seeds = [x for x in theme.seeds if not x.excluded]
        known = material.places(x.text for x in seeds)
        fit = {material.words[v]: material.meaning[v] @ middle(material, known) for v in known}
        rows = (tokens.document_row[tokens.document[self._matcher.positions([x])]] for x in seeds)
        return {
            show_term(x): (len(np.unique(own)), float(fit.get(x.text, np.nan)))
            for x, own in zip(seeds, rows, strict=True)
        }

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.material.passages.corpus.tokens)

    def _dont_know(self) -> list[Theme]:
        """Propose a "don't know" theme if many say so. Its seeds are what they wrote."""
        corpus, theme = self.material.passages.corpus, Theme(_DONT_KNOW, ())
        said = Counter(x.casefold() for x in self._non_answers(theme, beside=["Nothing"]))
        if said.total() < max(_MANY_UNSURE * len(corpus), 5):
            return []
        forms = dict.fromkeys(regex.sub(r"^\W+|\W+$", "", x) for x, _ in said.most_common())
        seeds = list(map(term_for, forms))[: self._n_seeds]
        return [self.measured(Theme(free_name([_DONT_KNOW], self._taken), seeds))]

    def _non_answers(self, theme: Theme, beside: Sequence[str] = ()) -> list[str]:
        """List the non-answers to which a fit would give this theme's code."""
        codes = codes_for_non_answers({theme.name: theme.seeds} | dict.fromkeys(beside, ()))
        written = self.material.passages.corpus.non_answers.values()
        return [x for x in written if codes.get(bare(x)) == theme.name]

    def _typical(self, own: Ints) -> list[int]:
        """Pick passages to quote from `own`: typical, easy to read, and unlike each other."""
        material, found = self.material, list[int]()
        vectors, length = material.vectors[own], material.passages.sizes[material.chosen[own]]
        ease = np.minimum(length / _QUOTE_WORDS, _QUOTE_WORDS / length) ** 0.4
        merit = (0.2 + vectors @ unit(material.weight[own] @ vectors)) * ease
        while len(found) < _N_QUOTES and np.isfinite(merit).any():
            found.append(int(own[best := merit.argmax()]))
            is_same = vectors @ vectors[best] > _SAME_QUOTE
            merit[is_same | (material.row[own] == material.row[own[best]])] = -np.inf
        return found

    def _families(self, pairs: Sequence[tuple[Theme, Ints]]) -> Iterator[list[Theme]]:
        """Put themes that are alike under a parent, which is named after the largest."""
        if (n_parents := round(len(pairs) / _THEMES_A_PARENT)) < 2:
            yield [theme for theme, _ in pairs]
            return
        middles = np.array([middle(self.material, group) for _, group in pairs])
        label = ward(middles, n_parents)
        for k in np.unique(label):
            own, parent = list(compress(pairs, label == k)), ""
            if len(own) > 1:
                words = [leading_words(self.material, x)[0] for _, x in own[:_WORDS_A_PARENT]]
                parent = free_name([joined(words)], self._taken)
            yield [theme._replace(parent=parent) for theme, _ in own]


def as_rules(themes: Sequence[Theme], n_rows: int) -> str:
    """A rule file, with each theme's size and quotes in comments above it."""
    lines = [_HEADING.format(codes=counted(len(themes), "code"), rows=counted(n_rows, "row"))]
    for parent, members in groupby(themes, lambda x: x.parent):
        family = list(members)
        if parent:
            lines += ["", show_statement(s.Parent(parent, [x.name for x in family])), ""]
        for x in family:
            lines.append(f"# {counted(x.size, 'row')} ({x.size / n_rows:.0%})")
            lines += [f'#   "{quote}"' for quote in x.quotes]
            lines.append(show_statement(s.Concept(x.name, x.seeds)))
            lines += [show_statement(s.Define(x.name, x.definition))] if x.definition else []
            lines.append("")
    return "\n".join(lines)


def _shortened(text: str) -> str:
    text = "".join(x for x in text if x.isprintable())
    short = textwrap.shorten(text, _QUOTE_CHARACTERS, placeholder="…")
    return short if short != "…" else f"{text[:_QUOTE_CHARACTERS]}…"

"""What a codebook says of each concept, as plain text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import regex

from regbayes.corpus.tokens import Tokens
from regbayes.formats.codebook_table import label_of
from regbayes.logic.codebook import Codebook
from regbayes.logic.formulas import Term

_MOST_SEEDS = 200  # of a long dictionary, the first describe the concept well enough


class Description(NamedTuple):
    name: str
    """The name as words. A name such as C01 says nothing, and is empty; "11 Buses" is "Buses"."""
    seeds: list[str]
    """Without their wildcards."""
    definition: str
    examples: list[str]
    words: list[str]
    """The words of all the above, other than stop words."""


def describe(
    codebook: Codebook, seeds: Mapping[str, Sequence[Term]], tokens: Tokens, stop_words: Set[str]
) -> list[Description]:
    """Describe each concept of `seeds`, with its words tokenised as those of `tokens` were."""
    found = []
    for concept, terms in seeds.items():
        name, definition = name_as_words(concept), codebook.definitions.get(concept, "")
        own = [regex.sub(r"[*?]", "", x.text) for x in terms if not x.excluded]
        examples = list(codebook.examples.get(concept, ()))
        texts = filter(None, dict.fromkeys([name, ", ".join(own), definition, *examples]))
        words = [word for text in texts for word in tokens.words_of(text) if word not in stop_words]
        found.append(Description(name, own[:_MOST_SEEDS], definition, examples, words))
    return found


def name_as_words(name: str) -> str:
    label = label_of(name)
    is_a_code = label == name and regex.search(r"\d", name)
    return "" if is_a_code else regex.sub(r"[\W_]+", " ", label).strip()

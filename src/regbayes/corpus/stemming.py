"""Count the forms of a word as one. The word keeps its commonest form, so topics stay readable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from functools import cached_property

import numpy as np

from regbayes.corpus.tokens import Tokens, numbered
from regbayes.errors import RegBayesError, listing

_LANGUAGES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "st": "sesotho", "sv": "swedish", "tr": "turkish", "uk": "ukrainian",
}  # fmt: skip


class Stemmer:
    """Maps a word to the first word seen with the same Snowball stem. Stop words stay apart."""

    def __init__(self, language: str, stop_words: Set[str], preferred: Iterable[str]) -> None:
        """`preferred` are seen first: a fit's vocabulary, or a corpus's words by frequency."""
        import snowballstemmer

        known = [x for x, name in _LANGUAGES.items() if name in snowballstemmer.algorithms()]
        if language not in known:
            raise RegBayesError(
                f"There is no stemmer for the language '{language}'. Use wildcards in the rules, "
                f"or set the language to one of {listing(known, len(known))}."
            )
        self._algorithm = _LANGUAGES[language]
        self._form_of_word, self._form_of_stem = {x: x for x in stop_words}, dict[str, str]()
        for word in preferred:
            self.form_of(word)

    @cached_property
    def _stem(self) -> Callable[[str], str]:
        import snowballstemmer

        return snowballstemmer.stemmer(self._algorithm).stemWord

    def __getstate__(self) -> dict[str, object]:
        """Leave out the compiled stemmer, which cannot be sent to a worker."""
        return {name: value for name, value in vars(self).items() if name != "_stem"}

    def form_of(self, word: str) -> str:
        if word not in self._form_of_word:
            self._form_of_word[word] = self._form_of_stem.setdefault(self._stem(word), word)
        return self._form_of_word[word]


def stemmed(tokens: Tokens, form_of: Callable[[str], str]) -> Tokens:
    """The same tokens, with one entry of the lexicon for each stem."""
    if tokens.sentence is None:
        raise RegBayesError("A count matrix cannot be stemmed. Pass the texts instead.")
    forms, entry = numbered([*map(form_of, tokens.lexicon)])
    word = entry.astype(np.int32)[tokens.word]
    return replace(
        tokens, lexicon=forms, word=word, form_of=form_of, variants=tokens.lexicon, unstemmed=tokens
    )

"""The normal form of a word. Text, rule words and stop words all pass through here."""

import unicodedata

import regex

_PLAIN = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "\N{SOFT HYPHEN}": None})
_ENCLITIC = regex.compile(r"(.*?)(n't|'(?:s|re|ve|ll|d|m))")
_PROCLITIC = regex.compile(r"((?:[cdjlmnst]|un|(?:jus|lors|puis)?qu|(?:a|da|de|ne|su)ll)')(\w.*)")
_IRREGULAR_HOSTS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}  # can't, won't, ...
_LETTER = regex.compile(r"\p{L}")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_WORD_IN_ONE_CHARACTER = regex.compile(r"[\p{Han}\p{Hangul}]")


def normalize(word: str) -> str:
    """Put a word in NFKC form, case-folded and with straight apostrophes."""
    if word.isascii():
        return word.lower()
    folded = unicodedata.normalize("NFKC", word).casefold().translate(_PLAIN)
    return unicodedata.normalize("NFC", folded.replace("i\N{COMBINING DOT ABOVE}", "i"))


def split_clitics(word: str) -> list[str]:
    """Split a normalised word: "didn't" is did + n't, and "l'école" is l' + école."""
    if "'" not in word or is_clitic(word):
        return [word]
    if match := _ENCLITIC.fullmatch(word):
        host, clitic = match.groups()
        return [_IRREGULAR_HOSTS.get(host, host) if clitic == "n't" else host, clitic]
    if match := _PROCLITIC.fullmatch(word):
        return list(match.groups())
    return [word]


def is_clitic(word: str) -> bool:
    """Is this a piece that `split_clitics` takes off a word?"""
    if "'" not in word:
        return False
    enclitic = _ENCLITIC.fullmatch(word)
    return bool(enclitic and not enclitic[1]) or word.endswith("'")


def is_word(token: str) -> bool:
    """Does the token hold a letter or digit, unlike punctuation?"""
    return bool(_WORD_CHARACTER.search(token))


def can_carry_topic(word: str) -> bool:
    """Say whether a word is modelled by default: numbers, clitics and lone letters are not."""
    if len(word) == 1:
        return bool(_WORD_IN_ONE_CHARACTER.match(word))
    return word.isalpha() or (bool(_LETTER.search(word)) and not is_clitic(word))

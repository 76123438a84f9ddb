"""What a client reads in the place of a code's name."""

import regex

_WITHOUT_APOSTROPHE = regex.compile(r"\b(do|does|did|is|was|ca|could|would)nt\b")


def label_of(name: str) -> str:
    """Turn a name into a label: `the_economy` is "The economy", and `iPhone` stays as it is."""
    words = _WITHOUT_APOSTROPHE.sub(r"\1n't", " ".join(name.replace("_", " ").split()) or name)
    first = words.partition(" ")[0]
    return words[:1].upper() + words[1:] if first.islower() else words

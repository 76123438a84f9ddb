"""What a client reads in the place of a code's name."""

import regex

_WITHOUT_APOSTROPHE = regex.compile(r"\b(do|does|did|is|was|ca|could|would)nt\b")


def label_of(name: str) -> str:
    """`the_economy` is "The economy". A name that has capitals, such as `iPhone`, keeps them."""
    words = _WITHOUT_APOSTROPHE.sub(r"\1n't", " ".join(name.replace("_", " ").split()) or name)
    first = words.partition(" ")[0]
    return words[:1].upper() + words[1:] if first.islower() else words

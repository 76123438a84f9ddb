"""The statements of a codebook. The parser returns them, and Python code may build them.

Wherever a list of words or names is taken, a bare string is a list of one. A word is written as
in a rule file (`"hospital*"`, `"-hospitality"`, `"$negation"`); one with spaces is a phrase.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Literal, TypeAlias

import regex

from regbayes.errors import RuleError
from regbayes.logic.formulas import Formula, Term
from regbayes.logic.typography import is_plain

DEFAULT_FOCUS = 0.7
_BARE_WORD = regex.compile(r'(?!@[\d.=<>]|[@#]$|[-$])(?:(?!->)[^\s,;()"`])+')

Words: TypeAlias = str | Sequence[str | Term]
Names: TypeAlias = str | Sequence[str]


@dataclass(frozen=True)
class Statement:
    """A line of a rule file. Its lists of words, names and beliefs become tuples."""

    kind: ClassVar[str]
    _may_be_empty: ClassVar[tuple[str, ...]] = ("belief", "unless")

    def __post_init__(self) -> None:
        for field, convert in _LISTS.items():
            if not hasattr(self, field):
                continue
            given = getattr(self, field)
            items = [given] if isinstance(given, str | Real) else given
            try:
                converted = tuple(map(convert, sorted(items) if isinstance(items, set) else items))
            except (TypeError, ValueError) as error:
                raise RuleError(f"{self._title()} cannot take {field}={given!r}.") from error
            if not converted and field not in self._may_be_empty:
                raise RuleError(f"{self._title()} has an empty list of {field}. Give at least one.")
            object.__setattr__(self, field, converted)

    def _title(self) -> str:
        name = getattr(self, "name", None)
        return f"The {self.kind} '{name}'" if name else f"A {self.kind} statement"


@dataclass(frozen=True)
class Topics(Statement):
    """Names topics that have no concept of their own."""

    kind = "topics"
    topics: Names


@dataclass(frozen=True)
class Group(Statement):
    """A set of topics, which may stand wherever a topic does."""

    kind = "group"
    name: str
    topics: Names


@dataclass(frozen=True)
class WordList(Statement):
    """A list of words, used as `$name`."""

    kind = "words"
    name: str
    words: Words


@dataclass(frozen=True)
class Ignore(Statement):
    """Adds words to the stop words."""

    kind = "ignore"
    words: Words


@dataclass(frozen=True)
class Define(Statement):
    """Says in a sentence what a code means."""

    kind = "define"
    name: str
    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise RuleError(f"The definition of '{self.name}' must be text, not {self.text!r}.")
        object.__setattr__(self, "text", _one_line(self.text))


@dataclass(frozen=True)
class Example(Statement):
    """Gives one or more texts that should get a concept's code."""

    kind = "example"
    name: str
    texts: str | Sequence[str]


@dataclass(frozen=True)
class Parent(Statement):
    """A code that a document has exactly when it has one of these concepts or parents."""

    kind = "parent"
    name: str
    codes: Names


@dataclass(frozen=True)
class Otherwise(Statement):
    """A code that a document has exactly when it has no concept."""

    kind = "otherwise"
    name: str


@dataclass(frozen=True)
class Tone(Statement):
    """Tells praise from complaint for these codes or, with none, for all concepts."""

    kind = "tone"
    _may_be_empty = ("codes",)
    codes: Names = ()


@dataclass(frozen=True)
class ToneWords(Statement):
    """Words that are "praise", "complaint" or "neutral": when said of these codes, or of any."""

    kind = "tone words"
    _may_be_empty = ("codes",)
    tone: str
    words: Words
    codes: Names = ()


@dataclass(frozen=True)
class Claim(Statement):
    """A statement that constrains the posterior and gets a verdict.

    `belief` is the share of cases in which it holds, or several raters' shares; none means 1.
    `bound` makes that a floor (">="), an equality ("=") or a ceiling ("<=").
    `keep` forbids setting the rule aside.
    """

    name: str
    _: KW_ONLY
    belief: float | Sequence[float] = ()
    bound: Literal[">=", "=", "<="] = ">="
    keep: bool = False

    @property
    def beliefs(self) -> tuple[float, ...]:
        return tuple(self.belief) if isinstance(self.belief, Sequence) else (self.belief,)


@dataclass(frozen=True)
class Concept(Claim):
    """Names a topic, sends these words to it, and keeps it focused on them.

    `focus` is the share of the topic that should lie in a `focus_scope` with a seed: 0.7 by
    default, or None for no focus. Without words it needs a definition, an example or hand codes.
    """

    kind = "concept"
    _may_be_empty = ("belief", "words")
    words: Words = ()
    _: KW_ONLY
    focus: float | None = DEFAULT_FOCUS
    focus_scope: Literal["document", "sentence"] = "document"


@dataclass(frozen=True)
class Seed(Claim):
    """These words take one of these topics or, if `negated`, none of them."""

    kind = "seed"
    words: Words
    topics: Names
    negated: bool = False


@dataclass(frozen=True)
class DocSeed(Claim):
    """Documents that pass a test such as `'party == "R"'` take these topics, or avoid them."""

    kind = "docseed"
    test: Formula | str
    topics: Names
    negated: bool = False


@dataclass(frozen=True)
class Link(Claim):
    """The base class of rules about whether words share a topic."""

    words: Words


@dataclass(frozen=True)
class MustLink(Link):
    """Any two of these words take the same topic."""

    kind = "must_link"


@dataclass(frozen=True)
class CannotLink(Link):
    """No two of these words take the same topic."""

    kind = "cannot_link"


@dataclass(frozen=True)
class Neighbours(Claim):
    """The base class of rules about two topics in one sentence."""

    topic: str
    other: str


@dataclass(frozen=True)
class Inclusion(Neighbours):
    """A token of `topic` has another token of `other` in its sentence."""

    kind = "inclusion"


@dataclass(frozen=True)
class Exclusion(Neighbours):
    """A token of `topic` has no other token of `other` in its sentence."""

    kind = "exclusion"


@dataclass(frozen=True)
class Rule(Claim):
    """Any formula, such as `"forall i: word(i, fee) -> not topic(i, pets)"`."""

    kind = "rule"
    formula: Formula | str


@dataclass(frozen=True)
class Frame(Claim):
    """The base class of limits on how many of some codes a document has.

    With no `codes`, it is about all concepts and the `Otherwise` code.
    """

    _may_be_empty = ("belief", "codes")
    is_exact: ClassVar[bool]
    name: str = ""
    codes: Names = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise RuleError(f"{type(self).__name__} takes a name first. Pass the list as codes=.")
        super().__post_init__()


@dataclass(frozen=True)
class ExactlyOne(Frame):
    """Every document has exactly one of `codes`: by default, of the concepts and `Otherwise`."""

    kind = "exactly_one"
    is_exact = True


@dataclass(frozen=True)
class AtMostOne(Frame):
    """No document has two of `codes`: by default, of the concepts."""

    kind = "at_most_one"
    is_exact = False


@dataclass(frozen=True)
class WordRule(Claim):
    """The base class of rules about the codes of documents that hold some words."""

    words: Words
    codes: Names
    unless: Words = ()


@dataclass(frozen=True)
class Always(WordRule):
    """A document with one of `words`, and none of `unless`, has one of `codes`."""

    kind = "always"


@dataclass(frozen=True)
class Never(WordRule):
    """A document with one of `words`, and none of `unless`, has none of `codes`."""

    kind = "never"


def terms_of(words: Iterable[str | Term]) -> tuple[Term, ...]:
    """Convert words, written as in a rule file, to `Term`s."""
    return tuple(map(_term, words))


def _term(word: str | Term) -> Term:
    if isinstance(word, Term):
        return word
    text = " ".join(_name(word).split())
    excluded = text.startswith(("-", "–", "−"))
    text = text[excluded:]
    if text.startswith("$"):
        return Term(text[1:], "list", excluded)
    if len(text) > 1 and text[0] == text[-1] == '"':
        return Term(text[1:-1], "literal", excluded)
    is_bare = all(_BARE_WORD.fullmatch(x) and is_plain(x) for x in text.split(" "))
    as_word = Term(text, "word", excluded)
    is_word = is_bare and (" " not in text or as_word.is_wildcard)
    return as_word if is_word else Term(text, "literal", excluded)


def _name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(name)
    return name


def _one_line(text: Any) -> str:
    return " ".join(_name(text).split())


_LISTS: dict[str, Callable[[Any], Any]] = {
    "words": _term,
    "unless": _term,
    "topics": _name,
    "codes": _name,
    "texts": _one_line,
    "belief": float,
}

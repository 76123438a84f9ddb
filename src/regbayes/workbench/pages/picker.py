"""The form in which a person ticks a document's codes."""

from __future__ import annotations

from typing import NamedTuple

from flask import abort, request

from regbayes.formats.columns import loosely
from regbayes.hand_codes.record import is_blind as was_blind
from regbayes.hand_codes.record import vote
from regbayes.hand_codes.tones import Tones
from regbayes.workbench.pages.common import author, number, project
from regbayes.workbench.selection import shown_codes, shown_tones
from regbayes.workbench.versions import Answers, Version

_N_SUGGESTED, _LEAST_SUGGESTED = 5, 0.05


class Picker(NamedTuple):
    version: Version
    place: str
    seen: int
    """The row's revision."""
    ticked: list[str]
    suggested: dict[str, float | None]
    """To be listed first: the likeliest codes with their probabilities, or those in dispute."""
    tones: Tones
    asked: list[str]
    """The concepts to show, if the row was coded for the others before. Else empty."""

    @property
    def numbers(self) -> dict[str, str]:
        """The number to type for each code. All are equally long, so that none begins another."""
        names = [name for family in self.version.families.values() for name in family]
        if any(name[:1].isdigit() for name in names):
            return {}  # typed digits must find the codes whose names start with them
        return {name: str(k).zfill(len(str(len(names)))) for k, name in enumerate(names, 1)}

    @property
    def is_single(self) -> bool:
        concepts = set(self.version.concepts)
        return any(concepts <= set(frame.codes) for frame in self.version.codebook.frames)


def check_row(row: int) -> None:
    if row >= len(project.documents):
        abort(404)


def picker(row: int, is_blind: bool, is_in_sample: bool = False) -> Picker:
    """Build a row's form. A blind one shows nothing that the model or another coder has said."""
    hand, version, result = project.hand, project.versions.current, project.results.current
    said, suggested = Answers(), dict[str, float | None]()
    tones = Tones()
    if result is not None and not is_blind:
        fitted = project.versions.all[result.summary.inputs.version]
        said = version.read(fitted.facts(shown_codes(project, result, row)))
        tones = version.read_tones(fitted, shown_tones(project, result, row).items())
        chances = zip(
            result.concepts, result.arrays.unseen_probabilities[row].tolist(), strict=False
        )
        likeliest = sorted(chances, key=lambda x: (not said.get(x[0]), -x[1]))
        suggested = {
            x: p
            for k, (x, p) in enumerate(likeliest)
            if x in version.keys and (said.get(x) or (k < _N_SUGGESTED and p >= _LEAST_SUGGESTED))
        }
    if not is_blind:
        said |= {name: x for name, x in hand.settled(row, version).items() if x is not None}
        tones |= hand.settled_tones(row, version)
    else:
        coder, judgements = loosely(author()), hand.judgements(row, version)
        own = vote([x for x in judgements if loosely(x.coder) == coder and was_blind(x.how)])
        said, tones = {x: own.codes.get(x) == 1 for x in version.keys}, own.tones
    if not is_blind and (disputed := hand.disputed(row, version)):
        suggested = dict.fromkeys(disputed)
    ticked = [name for name, x in said.items() if x]
    if request.method == "POST":  # the form is shown again, as it was sent
        ticked, tones = request.form.getlist("codes"), _sent_tones()
    asked = _asked(row, version) if is_in_sample else []
    return Picker(
        version, project.place_of(row), hand.revision_of(row), ticked, suggested, tones, asked
    )


def _asked(row: int, version: Version) -> list[str]:
    """List the codes that a drawn row has no answer for, and those that a rule opposes to them."""
    codebook, asked = version.codebook, set(project.hand.to_ask(row, version))
    for rivals in (codebook.concepts_of(frame.codes) for frame in codebook.frames):
        asked |= rivals if rivals & asked else set()
    return [x for x in version.keys if x in asked] if asked < set(version.keys) else []


def save_ticks(row: int, how: str) -> None:
    if (version := number("version")) >= len(project.versions.all):
        abort(404)
    codes, seen = request.form.getlist("codes"), number("seen")
    asked = request.form.getlist("asked")
    with project.database.lock:
        project.check_place(row, request.form.get("place") or project.place_of(row))
        project.hand.give(row, codes, author(), how, version, seen, _sent_tones(), asked)


def _sent_tones() -> Tones:
    fields = request.form.items()
    return {name.removeprefix("tone of "): x for name, x in fields if name.startswith("tone of ")}

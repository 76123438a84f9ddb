"""The form in which a person ticks a document's codes."""

from __future__ import annotations

from typing import NamedTuple

from flask import abort, request

from regbayes.formats.columns import loosely
from regbayes.hand_codes.tones import Tones
from regbayes.workbench.pages.common import author, number, project
from regbayes.workbench.selection import shown_codes, shown_tones
from regbayes.workbench.versions import Judgement, Version

_N_SUGGESTED, _LEAST_SUGGESTED = 5, 0.05


class Picker(NamedTuple):
    version: Version
    seen: int
    """The row's revision."""
    ticked: list[str]
    suggested: dict[str, float | None]
    """To be listed first: the likeliest codes with their probabilities, or those in dispute."""
    tones: Tones

    @property
    def is_single(self) -> bool:
        concepts = set(self.version.concepts)
        return any(concepts <= set(frame.codes) for frame in self.version.codebook.frames)


def check_row(row: int) -> None:
    if row >= len(project.documents):
        abort(404)


def picker(row: int, is_blind: bool) -> Picker:
    """A blind one shows nothing that the model or another coder has said."""
    hand, version, result = project.hand, project.versions.current, project.results.current
    said, suggested = Judgement(), dict[str, float | None]()
    tones = Tones()
    if result is not None and not is_blind:
        fitted = project.versions.all[result.summary.inputs.version]
        said = version.read(fitted, shown_codes(project, result, row), ())
        tones = version.read_tones(fitted, shown_tones(project, result, row).items())
        chances = zip(
            result.concepts, result.arrays.unseen_probabilities[row].tolist(), strict=False
        )
        likeliest = sorted(chances, key=lambda x: (not said.get(x[0]), -x[1]))[:_N_SUGGESTED]
        suggested = {x: p for x, p in likeliest if x in version.keys and p >= _LEAST_SUGGESTED}
    if not is_blind:
        said |= {name: x for name, x in hand.settled(row, version).items() if x is not None}
        tones |= hand.settled_tones(row, version)
    elif own := hand.by_coder(row).get(loosely(author())):
        said, tones = hand.judgement(own, version), hand.tones(own, version)
    if not is_blind and (disputed := hand.disputed(row, version)):
        suggested = dict.fromkeys(disputed)
    ticked = [name for name, x in said.items() if x]
    if request.method == "POST":  # the form is shown again, as it was sent
        ticked, tones = request.form.getlist("codes"), _sent_tones()
    return Picker(version, hand.revision_of(row), ticked, suggested, tones)


def save_ticks(row: int, how: str) -> None:
    if (version := number("version")) >= len(project.versions.all):
        abort(404)
    codes, seen = request.form.getlist("codes"), number("seen")
    project.hand.give(row, codes, author(), how, version, seen, _sent_tones())


def _sent_tones() -> Tones:
    fields = request.form.items()
    return {name.removeprefix("tone of "): x for name, x in fields if name.startswith("tone of ")}

"""The themes that are proposed for a first codebook, and the jobs that make and rework them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import msgspec

from regbayes.analysis.drafting.draft import N_THEMES, Drafter, Theme
from regbayes.analysis.drafting.reading import read_material
from regbayes.analysis.drafting.worded import worded
from regbayes.asking.server import Server
from regbayes.corpus.prepared import PreparedCorpus
from regbayes.workbench.editing import read_words, show_words
from regbayes.workbench.fitting import new_model
from regbayes.workbench.notices import collected
from regbayes.workbench.state import ProjectState

Change = Callable[[Drafter, list[Theme]], list[Theme]]
"""From the themes that a page showed to the next ones."""


class ProposedTheme(msgspec.Struct, frozen=True):
    name: str
    words: str
    parent: str = ""
    definition: str = ""
    size: int | None = None
    quotes: list[str] = []
    is_ticked: bool = True


def stored_themes(project: ProjectState) -> list[ProposedTheme] | None:
    return project.database.get("themes", list[ProposedTheme])


def rework(
    project: ProjectState, corpus: PreparedCorpus, change: Change, shown: Sequence[ProposedTheme]
) -> None:
    """Store the themes that `change` makes of these. Those that were not ticked stay so."""
    taken = {name for x in shown for name in (x.name, x.parent)}
    with collected():
        drafter = Drafter(read_material(new_model(project.settings.fit, None), corpus), taken)
        themes = [
            Theme(x.name, read_words(x.words), parent=x.parent, definition=x.definition)
            for x in shown
        ]
        themes = change(drafter, list(map(drafter.measured, themes)))
    unticked = {read_words(x.words) for x in shown if not x.is_ticked}
    proposed = [
        ProposedTheme(
            x.name,
            show_words(x.seeds),
            x.parent,
            x.definition,
            x.size,
            list(x.quotes),
            tuple(x.seeds) not in unticked,
        )
        for x in themes
    ]
    project.database.put("themes", proposed)


def afresh(n_themes: int = N_THEMES) -> Change:
    return lambda drafter, _: drafter.frame(max(n_themes, 1))


def split(place: int) -> Change:
    return lambda drafter, x: [*x[:place], *drafter.split(x[place]), *x[place + 1 :]]


def join(kept: int, added: int) -> Change:
    def change(drafter: Drafter, themes: list[Theme]) -> list[Theme]:
        themes[kept] = drafter.join([themes[kept], themes[added]])
        return themes[:added] + themes[added + 1 :]

    return change


def word(server: Server) -> Change:
    return lambda _, themes: worded(themes, server)

"""Give drafted themes a language model's names and definitions."""

from __future__ import annotations

from collections.abc import Sequence, Set

from regbayes.analysis.drafting.draft import Theme
from regbayes.analysis.drafting.names import free_name, joined
from regbayes.asking.server import Server
from regbayes.coding.non_answers import is_for_non_answers


def worded(themes: Sequence[Theme], server: Server, taken: Set[str] = frozenset()) -> list[Theme]:
    """Have a language model name and define the themes. An unusable reply changes nothing."""
    from regbayes.asking import wording  # which needs an extra

    shown = [
        wording.ThemeToName([x.text for x in y.seeds if not x.excluded], y.quotes) for y in themes
    ]
    used, found = {*taken, *(x.parent for x in themes), *(x.name for x in themes)}, []
    for theme, said in zip(themes, wording.word_themes(server, shown), strict=True):
        if said is None or is_for_non_answers(theme.name, theme.seeds):
            found.append(theme)
            continue
        used.discard(theme.name)
        name = free_name([joined([said.name.replace("_", " ")]), theme.name], used)
        found.append(theme._replace(name=name, definition=said.definition))
    return found

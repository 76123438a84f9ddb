"""The layout of a banner: its columns under their headings, and its rows in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from regbayes._types import Bools, Ints
from regbayes.logic.codebook import Codebook
from regbayes.logic.statements import Parent
from regbayes.shares.groups import Groups
from regbayes.shares.prevalence import ALL
from regbayes.study.labels import label_of

_MOST_GROUPS = 100


class BannerVariable(NamedTuple):
    """A column of the data, in all the waves or inside one."""

    wave: str
    by: str
    groups: Groups


class Heading(NamedTuple):
    """Groups that stand side by side, and are tested against each other."""

    text: str
    groups: dict[str, str]
    """Each one's name in its `Groups`, and what is printed for it."""


def sources_of(groups: Mapping[str, Groups], waves: Groups | None) -> Iterator[BannerVariable]:
    """Yield each column, and then each again inside every wave, if there are several."""
    yield from (BannerVariable("", name, own) for name, own in groups.items())
    if waves is None or len(names := waves.members()) == 1:
        return
    for wave in names:
        is_inside = np.asarray(waves.labels == wave)
        for name, own in groups.items():
            if not own.are_waves:
                yield BannerVariable(wave, name, only(own, is_inside))


def only(groups: Groups, is_inside: Bools) -> Groups:
    """Put the rows outside `is_inside` in no group. Their hand codes still serve the correction."""
    codes = np.where(is_inside, groups.labels.codes, -1)
    return groups._replace(labels=pd.Categorical.from_codes(codes, dtype=groups.labels.dtype))


def headings_of(
    source: BannerVariable, members: Mapping[str, Ints], wordings: Mapping[str, str]
) -> tuple[list[Heading], str]:
    """Make a column's heading, or one for each outer group of crossed columns, and any note."""
    if source.by == ALL and list(members) == [ALL]:
        return [Heading("", {ALL: ALL})], ""
    parts = source.groups.parts
    names = source.by.split("*") if parts else [source.by]
    *outer, inner = (wordings.get(x) or label_of(x) for x in names)
    largest = set(sorted(members, key=lambda x: -len(members[x]))[:_MOST_GROUPS])
    headings = defaultdict[str, dict[str, str]](dict)
    for group in (x for x in members if x in largest):
        above, shown = parts.get(group, ("", group))
        text = f"{' / '.join(outer)}: {above}" if above else " / ".join([*outer, inner])
        headings[f"{source.wave} · {text}" if source.wave else text][group] = shown
    note = f"Only the {_MOST_GROUPS} largest groups of '{source.by}' are shown."
    return [Heading(*x) for x in headings.items()], note * (len(largest) < len(members))


def codes_in_order(
    shares: Mapping[str, float], codebook: Codebook
) -> Iterator[tuple[str, int, bool]]:
    """Yield each code, its depth, and whether it is a net. A code stands under all its parents."""
    children = {x.name: x.codes for x in codebook.statements if isinstance(x, Parent)}
    ranked = sorted(shares, key=lambda x: (x == codebook.otherwise, -shares[x]))

    def with_children(code: str, depth: int) -> Iterator[tuple[str, int, bool]]:
        yield code, depth, code in children
        for child in (x for x in ranked if x in children.get(code, ())):
            yield from with_children(child, depth + 1)

    below = {x for own in children.values() for x in own}
    for code in (x for x in ranked if x not in below):
        yield from with_children(code, 0)

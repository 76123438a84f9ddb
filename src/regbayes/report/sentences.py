"""Put findings into sentences that claim no more than their intervals allow.

Each quotes the joint interval, which is also the one that decides whether a change is called real.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from regbayes.shares.comparisons import ShareDifference

_YEAR = re.compile(r"(?:1[89]|20)\d\d(?!\d)")
_ASIDE = " Unlike the chart"


def how_to_correct(run: object = "RUN", corpus: object = "CORPUS", command: str = "fit") -> str:
    return (
        f"To correct them, draw a sheet with 'regbayes sample {run} {corpus} --n 300 --out "
        f"sheet.xlsx', code it by hand, and {command} again with '--hand-codes sheet.xlsx'."
    )


def describe_comparisons(
    comparisons: Sequence[ShareDifference], column: str, is_chart_corrected: bool
) -> tuple[str, ShareDifference | None]:
    """Say what one code's comparisons in one column show. Also return the real one, if any.

    The sentence on a real one starts with "It", for which the code's name can stand. It says
    whether it is corrected only where it differs in that from the chart.
    """
    if not comparisons:
        return f"Too few groups of {column} are large enough to compare.", None
    trend = next((x for x in comparisons if x.kind == "trend"), None)
    pairs = [x for x in comparisons if x.kind == "difference"]
    if trend is not None:  # an uncorrected gap is no answer to a corrected line
        pairs = [x for x in pairs if x.is_corrected == trend.is_corrected]
    real = [x for x in pairs if x.is_real]
    if trend is not None and (trend.is_real or not real):
        chosen, text = trend, _of_trend(trend, column)
    elif real:
        chosen = max(real, key=lambda x: min(map(abs, x.joint)))
        text = _of_difference(chosen, column, len(real) - 1)
        text = text if trend is None else f"{text} Overall there is no clear rise or fall."
    else:
        chosen = max(pairs, key=lambda x: abs(x.estimate))
        text = _of_no_difference(chosen, column, len(pairs))
    if is_chart_corrected and not chosen.is_corrected:
        text += f"{_ASIDE}, this is uncorrected."
    elif chosen.is_corrected and not is_chart_corrected:
        text += f"{_ASIDE}, this is corrected, using the hand codes of all the groups."
    return text, chosen if chosen.is_real else None


def describe_waves(
    comparisons: Sequence[ShareDifference], is_corrected: Mapping[str, bool]
) -> tuple[str, ShareDifference | None]:
    """Do as `describe_comparisons`, for waves. `is_corrected` has the code's waves, in order.

    The latest news comes first: the last step, then the trend, then the earlier steps.
    """
    if len(is_corrected) == 1:
        return f"It was coded only in {_named(next(iter(is_corrected)), 'wave')}.", None
    if not comparisons:
        return "Too few waves are large enough to compare.", None
    place = {wave: k for k, wave in enumerate(is_corrected)}

    def lateness(x: ShareDifference) -> tuple[int, int, bool]:
        return place[x.second], place[x.first], x.kind == "trend"

    chosen = max([x for x in comparisons if x.is_real] or comparisons, key=lateness)
    span = f"from {_named(chosen.first, 'wave')} to {_short(chosen.second)}"
    if chosen.kind == "trend":
        text = _of_trend(chosen, "wave")
    elif chosen.is_real:
        text = f"It {'rose' if chosen.estimate > 0 else 'fell'} {span}, by {_size(chosen)}."
    else:
        text = f"No clear rise or fall {span}: the change is {_between(chosen.joint)} points."
    if not chosen.is_corrected and (is_corrected[chosen.first] or is_corrected[chosen.second]):
        text += f"{_ASIDE}, this is uncorrected, as not every wave has a sample."
    return text, chosen if chosen.is_real else None


def after_its_name(sentence: str) -> str:
    """Trim a sentence on a significant change, so that it can follow its code's name."""
    return sentence.removeprefix("It").partition(_ASIDE)[0]


def _of_trend(trend: ShareDifference, column: str) -> str:
    span = f"from {_named(trend.first, column)} to {_short(trend.second)}"
    if not trend.is_real:
        change = _between(trend.joint)
        return f"No clear rise or fall {span}: the change in its trend line is {change} points."
    start, end = (
        f"{x:z.1%}".replace("-", "−") for x in (trend.start, trend.start + trend.estimate)
    )
    return (
        f"It {'rose' if trend.estimate > 0 else 'fell'} {span}, by {_size(trend)}, along a trend "
        f"line from {start} to {end}."
    )


def _of_difference(pair: ShareDifference, column: str, n_others: int) -> str:
    lower, higher = (pair.first, pair.second)[:: 1 if pair.estimate > 0 else -1]
    where = f"where {column} is {_short(higher)} than where it is {_short(lower)}"
    if _YEAR.match(higher):
        where = f"in {_short(higher)} than in {_short(lower)}"
    others = f"{n_others} other pairs of groups differ"
    if n_others == 1:
        others = "One other pair of groups differs"
    return f"It is more common {where}, by {_size(pair)}." + f" {others} too." * bool(n_others)


def _of_no_difference(pair: ShareDifference, column: str, n_pairs: int) -> str:
    which = "" if n_pairs == 1 else "even at the widest gap, "
    return (
        f"No clear difference by {column}: {which}the share for {_short(pair.second)} minus that "
        f"for {_short(pair.first)} is {_between(pair.joint)} points."
    )


def _size(change: ShareDifference) -> str:
    """Write a change in points, with its interval rounded so that it never seems to reach 0."""
    low, high = sorted(abs(100 * x) for x in change.joint)
    least = f"{low:.1f}" if low >= 0.05 else "under 0.1"
    return f"about {abs(100 * change.estimate):.1f} points ({least} to {min(high, 100):.1f})"


def _between(interval: tuple[float, float]) -> str:
    low, high = (f"{100 * max(-1, min(x, 1)):+z.1f}".replace("-", "−") for x in interval)
    return f"between {low} and {high}"


def _named(group: str, column: str) -> str:
    """Name a group with its column, unless it is a date or a wave's name that is not a number."""
    is_clear = _YEAR.match(group) or (column == "wave" and not group.isdigit())
    return _short(group) if is_clear else f"{column} {_short(group)}"


def _short(group: str) -> str:
    """Write a bin such as "1950 to 1954" with a dash, lest it be read as part of the sentence."""
    start, _, end = group.partition(" to ")
    return f"{start}–{end}" if start[-1:].isdigit() and end[-1:].isdigit() else group

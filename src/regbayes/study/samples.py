"""Join the hand codes of several waves, and carry those of answers over to their respondents."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from regbayes._types import Bools, Floats, Ints
from regbayes.hand_codes.settled import CodeSample, HandCodes
from regbayes.hand_codes.tones import NEUTRAL, tone_column
from regbayes.study.waves import Wave, stacked

_NEARLY_ALL = 0.9
_NOT_BY_RESPONDENT = (
    "The random sample has only some of its respondents' answers, so it corrects the shares of "
    "answers, but not those of respondents. Draw whole respondents, and code all their answers."
)


def of_waves(waves: Sequence[Wave]) -> HandCodes | None:
    """Join the waves' hand codes. Each wave's sample has to stand for all of that wave."""
    if len(waves) == 1 or not (own := [(x, x.hand) for x in waves if x.hand is not None]):
        return waves[0].hand

    def joined(table: Callable[[HandCodes], pd.DataFrame]) -> pd.DataFrame:
        return stacked([table(x.hand) if x.hand else pd.DataFrame() for x in waves], waves)

    def sample(code: str) -> CodeSample:
        parts, notes = [], []
        for wave, hand in own:
            found = hand.sample_for(code).if_of_all(int(_is_counted(wave.tables.codes).sum()))
            is_known = code in hand.for_shares
            parts.append(found.draw_probability if is_known else np.full(len(hand.rows), np.nan))
            notes += [f"Wave {wave.name}: {found.warning}"] * bool(found.warning and is_known)
        return CodeSample(np.concatenate(parts), warning=" ".join(notes))

    for_shares = joined(lambda x: x.for_shares)
    coders = dict.fromkeys(coder for _, hand in own for coder in hand.by_coder)
    return HandCodes(
        rows=for_shares.index.to_numpy(),
        values=joined(lambda x: x.values),
        draw_probability=np.concatenate([hand.draw_probability for _, hand in own]),
        for_shares=for_shares,
        by_coder={
            coder: joined(lambda x, y=coder: x.by_coder.get(y, pd.DataFrame())).reindex(  # type: ignore[misc]
                columns=for_shares.columns
            )
            for coder in coders
        },
        waiting=joined(lambda x: pd.DataFrame(index=x.waiting)).index.to_numpy(),
        samples={code: sample(code) for code in for_shares},
    )


def of_respondents(
    hand: HandCodes, codes: pd.DataFrame, people: Ints, waves: Ints
) -> HandCodes | None:
    """The hand codes of the respondents all of whose answers were coded.

    One answer with a code would settle that a respondent has it. But to count such respondents,
    and not those whose coded answers lack it, would bias the share.

    Args:
        codes: those of all answers, with NaN for one that does not count.
        people, waves: the number of each answer's respondent, and of its wave.
    """
    is_counted = _is_counted(codes)
    sizes = np.bincount(people, is_counted)
    is_used = is_counted[hand.rows]
    whose = people[hand.rows[is_used]]

    def any_answer(table: pd.DataFrame) -> pd.DataFrame:
        groups = table[is_used].groupby(whose)
        n_judged = groups.count()
        return groups.max().where(n_judged.eq(sizes[n_judged.index], axis=0))

    for_shares = any_answer(hand.for_shares)
    toned = [x for x in map(tone_column, hand.for_shares) if x in hand.values]
    values = any_answer(hand.values.drop(columns=toned))
    values = values.join(one_tone_each(hand.values.loc[is_used, toned], whose))
    rows, wave_of = for_shares.index.to_numpy(), pd.Series(waves).groupby(people).first().to_numpy()

    def sample(of_answers: CodeSample, is_whole: Bools) -> CodeSample:
        weights = pd.Series(1 / of_answers.draw_probability[is_used]).groupby(whose)
        chances, warning = np.full(len(rows), np.nan), of_answers.warning
        for wave in np.unique(wave_of[rows]):
            is_here = wave_of[rows] == wave
            is_drawn = is_here & (weights.count().to_numpy() > 0)
            has_several = is_drawn & (sizes[rows] > 1)
            if (has_several & ~is_whole).sum() > max((1 - _NEARLY_ALL) * has_several.sum(), 1):
                warning = f"{warning} {_NOT_BY_RESPONDENT}".strip()
            elif (is_drawn := is_drawn & is_whole).any():
                own = weights.mean().to_numpy()[is_drawn]
                n_all = int(((wave_of == wave) & (sizes > 0)).sum())
                n_chosen = int((is_here & is_whole & ~is_drawn).sum())
                is_in_wave = waves[hand.rows[is_used]] == wave
                kept_out = _kept_out(
                    of_answers.draw_probability[is_used][is_in_wave],
                    int(is_counted[waves == wave].sum()),
                )
                chances[is_drawn] = own.sum() / own / (n_all - kept_out * n_chosen)
        return CodeSample(chances, warning=warning)

    found: dict[object, CodeSample] = {}
    samples = {}
    for code, judged in for_shares.items():
        own = hand.sample_for(str(code)).if_of_all(int(is_counted.sum()))
        key = own.draw_probability.tobytes(), own.warning, judged.notna().to_numpy().tobytes()
        if key not in found:
            found[key] = sample(own, judged.notna().to_numpy())
        samples[str(code)] = found[key]
    if not len(rows):
        return None
    whole = sample(CodeSample(hand.draw_probability), for_shares.notna().any(axis=1).to_numpy())
    return HandCodes(rows, values, whole.draw_probability, for_shares, {}, rows[:0], samples)


def one_tone_each(tones: pd.DataFrame, people: Ints) -> pd.DataFrame:
    """Each respondent's tone for each code. Where their answers differ, it is neutral."""
    groups = tones.astype(object).groupby(people)
    return groups.first().mask(groups.nunique() > 1, NEUTRAL) if tones.shape[1] else groups.first()


def _kept_out(draw_probability: Floats, n_answers: int) -> float:
    """Estimate the fraction of the chosen answers that were coded before the draw, and left out."""
    n_chosen = int(np.isnan(draw_probability).sum())
    return float(np.clip((n_answers - np.nansum(1 / draw_probability)) / max(n_chosen, 1), 0, 1))


def _is_counted(codes: pd.DataFrame) -> Bools:
    return codes.notna().any(axis=1).to_numpy()

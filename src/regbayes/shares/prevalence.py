"""How common each concept or topic is, by group, with intervals."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias, get_args

import numpy as np
import pandas as pd

from regbayes._types import Floats, Ints
from regbayes.errors import RegBayesError, RegBayesWarning, did_you_mean, listing
from regbayes.formats.columns import NO_VALUE, cell_text
from regbayes.formats.numbers import read_numbers
from regbayes.hand_codes.files import read_hand_codes
from regbayes.hand_codes.names import CodeNames
from regbayes.hand_codes.tables import is_sheet
from regbayes.logic.codebook import OUTPUT_COLUMNS
from regbayes.shares.correction import MIN_DRAWS, Design, corrected_shares
from regbayes.shares.groups import Groups, one_group, read_groups
from regbayes.shares.intervals import Claim, Share, mean_share

COLUMNS = ["name", "group", "n", "estimate", "low", "high"]
CORRECTED_COLUMNS = ["n_hand", "n_needed", "claim"]
ALL = "all"
Shares: TypeAlias = dict[str, dict[str, Share]]
"""By the name of the code or topic, then by group."""


def prevalence(
    values: pd.DataFrame,
    by: Any = None,
    weights: Any = None,
    *,
    hand_codes: Any = None,
    draw_probability: Any = None,
    clusters: Any = None,
    claim: Claim | None = None,
) -> pd.DataFrame:
    """Estimate the share of each code or topic in each group, with a 95% interval.

    With `hand_codes` the shares are corrected for the model's mistakes. Without, the interval
    covers only the sampling of the documents, and the shares are as biased as the codes.
    Everything that has a value per document is matched by position.

    Args:
        values: `.codes` or `.documents` from a model's `code`, or any columns of numbers from 0
            to 1. A missing value, as an empty document has, is left out. To be corrected, a
            document's value must have been predicted without its own hand code.
        by: each document's group. Numbers and dates are put in order, and binned if they are
            many; a pandas categorical is taken as it is.
        weights: each document's survey weight.
        hand_codes: each document's label or labels, or a DataFrame with a 0/1 column for each
            code. A missing value was not coded. Only the codes that it has are estimated.
            Or a sheet such as `regbayes sample` writes, as a path or a DataFrame, which is matched
            by the `id` of `values` and brings its own draw probabilities.
        draw_probability: each document's chance of being drawn for hand coding, missing where it
            was chosen or not drawn; or one number for every hand-coded document. `hand_codes`
            needs it: for a simple random sample, it is the sample's size over the corpus's.
        clusters: each document's cluster, such as its speech or its author.
        claim: what a corrected interval is about: "corpus", these documents, or "population", a
            wider one that they are a sample of. It is the latter with `weights` or `clusters`.

    Returns:
        `name`, `group`, `n`, `estimate`, `low` and `high`, with a row for each column and each
        group that has documents. `group` is categorical, and ordered if it lies along a scale.
        With `hand_codes`, also `n_hand`, the drawn documents; `n_needed`, how many more a group
        needs before it has an estimate; and `claim`. If the sample is in doubt, `warning` says why.
    """
    values = pd.DataFrame(values)
    n = len(values)
    groups = whole(n) if by is None else read_groups(per_document(by, n, "by"))
    design = Design(np.full(n, np.nan), checked_weights(weights, n), checked_clusters(clusters, n))
    if claim not in (None, *get_args(Claim)):
        raise RegBayesError(f"claim is 'corpus' or 'population', not {claim!r}.")
    if hand_codes is None:
        if draw_probability is not None or claim == "corpus":
            raise RegBayesError("draw_probability and claim='corpus' need hand_codes.")
        return share_table(uncorrected(values, groups, design), groups)

    codes = CodeNames(list(map(str, _measured(values))), {}, None)
    by_position = isinstance(hand_codes, pd.DataFrame) and len(hand_codes) == n
    if is_sheet(hand_codes, codes) and not (by_position and "draw" not in hand_codes):
        hand, chances, notes = _from_sheet(hand_codes, values, codes, draw_probability)
    else:
        hand, notes = _checked_hand_codes(hand_codes, _measured(values), codes), {}
        chances = dict.fromkeys(hand, _checked_probabilities(draw_probability, hand))
    designs = {name: design._replace(draw_probability=x) for name, x in chances.items()}
    n_present, n_read = (x.notna().any(axis=1).sum() for x in (values, hand))
    partial = {name: _partial_sample_warning(x, n_present, n_read) for name, x in chances.items()}
    for note in filter(None, dict.fromkeys(partial.values())):
        warnings.warn(note, RegBayesWarning, stacklevel=2)
    claim = claim or usual_claim(weights, clusters)
    table = share_table(corrected(values, hand, groups, designs), groups, claim)
    warn_of_few_draws(table, "by")
    notes = {str(x): note for x in chances if (note := partial[x] or notes.get(x, ""))}
    return table.assign(warning=table.name.map(notes)) if notes else table


def whole(n_documents: int) -> Groups:
    """Put every document in the one group `ALL`."""
    return one_group(ALL, n_documents)


def usual_claim(weights: object, clusters: object) -> Claim:
    """Weights and clusters describe a sample, so they imply a population beyond the corpus."""
    return "corpus" if weights is None and clusters is None else "population"


def uncorrected(values: pd.DataFrame, groups: Groups, design: Design) -> Shares:
    """Average each column in each group that has documents."""
    members, w, shares = groups.members(), design.weights, {}
    for name, column in _measured(values).items():
        y = _as_shares(column)
        is_counted = ~np.isnan(y) & (w > 0)
        shares[str(name)] = {
            group: mean_share(y[x], w[x], None if design.clusters is None else design.clusters[x])
            for group, rows in members.items()
            if len(x := rows[is_counted[rows]])
        }
    return shares


def corrected(
    predicted: pd.DataFrame,
    hand: pd.DataFrame,
    groups: Groups,
    designs: Mapping[Any, Design],
) -> Shares:
    """Correct each column that has a design. The index of `hand` is the document's position."""
    members, shares = groups.members(), {}
    for name, column in predicted.items():
        if name in designs:
            y = np.full(len(column), np.nan)
            y[hand.index] = hand[name]
            found = corrected_shares(_as_shares(column), y, designs[name], members.values())
            shares[str(name)] = {k: x for k, x in zip(members, found, strict=True) if x}
    return shares


def share_table(
    shares: Mapping[str, Mapping[str, Share]], groups: Groups, claim: Claim | None = None
) -> pd.DataFrame:
    """Tabulate shares. Corrected ones come with a `claim`, and get `CORRECTED_COLUMNS` too."""
    rows = []
    for name, by_group in shares.items():
        for group, x in by_group.items():
            figures = (
                [np.nan] * 3 if x.n_needed else [x.estimate, *x.interval(claim or "population")]
            )
            rows.append((name, group, x.n, *figures, x.n_hand, x.n_needed, claim))
    types = {"group": groups.dtype, "n": int, **dict.fromkeys(COLUMNS[3:], float)}  # even if empty
    table = pd.DataFrame(rows, columns=COLUMNS + CORRECTED_COLUMNS).astype(types)
    return table if claim else table[COLUMNS]


def warn_of_few_draws(table: pd.DataFrame, column: str) -> None:
    """Name the groups and codes of a corrected table that have no figure, and what they need."""
    if (short := table[table.n_needed > 0]).empty:
        return
    needed = short.groupby("group", observed=True).n_needed.max()
    where = listing(f"{group} needs {n} more" for group, n in needed.items())
    where = f" in some groups of '{column}': {where}"
    if list(table.group.cat.categories) == [ALL]:
        where = f": {needed.max()} more are needed"
    names = short.name.unique()
    which = "" if len(names) == table.name.nunique() else f" of {listing(names)}"
    warnings.warn(
        f"A corrected share needs {MIN_DRAWS} hand-coded rows that were drawn at random. There "
        f"are too few for the shares{which}{where}. `regbayes sample` draws them.",
        RegBayesWarning,
        stacklevel=3,
    )


def _partial_sample_warning(draw_probability: Floats, n_documents: int, n_read: int) -> str:
    """Return a warning if the draw probabilities are plainly those of a smaller corpus, or ""."""
    stands_for = 1 / draw_probability[~np.isnan(draw_probability)]
    total, noise = stands_for.sum(), np.sqrt(stands_for @ stands_for)
    if len(stands_for) < MIN_DRAWS or total + 3 * noise >= n_documents - n_read:
        return ""
    return (
        f"By their draw probabilities, the hand-coded rows stand for {total:,.0f} of the "
        f"{n_documents:,} documents. If they were drawn from a part of the corpus, the "
        "corrected shares may be biased: draw a sample from all of it."
    )


def checked_clusters(clusters: Any, n_documents: int) -> Ints | None:
    """Number each document's cluster. A document with a blank is a cluster by itself."""
    if clusters is None:
        return None
    given = per_document(clusters, n_documents, "clusters")
    texts = given.astype(object).map(lambda x: unicodedata.normalize("NFC", cell_text(x).strip()))
    numbers, _ = pd.factorize(texts.mask(texts.isin(("", "NA", "N/A", "n/a", "#N/A"))))
    numbers = np.where(numbers < 0, -1 - np.arange(n_documents), numbers)
    if n_documents > 1 and not numbers.any():
        name = given.name or "clusters"
        raise RegBayesError(f"The column '{name}' puts every document in one cluster.")
    return numbers


def checked_weights(weights: Any, n_documents: int) -> Floats:
    """Survey weights as numbers, also where they came as text; ones if there are none."""
    if weights is None:
        return np.ones(n_documents)
    given = per_document(weights, n_documents, "weights")
    name = str(given.name or "weights")
    if pd.api.types.is_numeric_dtype(given):
        w = given.to_numpy(dtype=float, na_value=np.nan)
    else:
        w = read_numbers(given.astype(object).map(cell_text).str.strip(), name).to_numpy()
    if len(bad := np.flatnonzero(~np.isfinite(w) | (w < 0))):
        raise RegBayesError(
            f"The column '{name}' has '{cell_text(given[bad[0]]):.40}' in row {bad[0] + 1}. A "
            "weight is a number, 0 or more; 0 leaves the document out."
        )
    if not w.any():
        raise RegBayesError(f"Every weight in the column '{name}' is 0.")
    return w / w.max()


def per_document(column: Any, n_documents: int, what: str) -> pd.Series:
    """Check that a column has a value for each document, and index it by position."""
    if not pd.api.types.is_list_like(column) or getattr(column, "ndim", 1) != 1:
        raise RegBayesError(f"{what} must be one column of values, such as frame['year'].")
    series = pd.Series(column).reset_index(drop=True)
    if len(series) != n_documents:
        raise RegBayesError(f"{what} has {len(series):,} values for {n_documents:,} documents.")
    return series


def _measured(values: pd.DataFrame) -> pd.DataFrame:
    return values.drop(columns=list(OUTPUT_COLUMNS), errors="ignore")


def _as_shares(column: pd.Series) -> Floats:
    is_numeric = pd.api.types.is_numeric_dtype(column)
    shares = column.to_numpy(dtype=float, na_value=np.nan) if is_numeric else None
    if shares is None or ((shares < 0) | (shares > 1 + 1e-6)).any():
        raise RegBayesError(
            f"The column '{column.name}' holds neither codes nor shares: they lie from 0 to 1."
        )
    return np.minimum(shares, 1)


def _from_sheet(
    sheet: Any, values: pd.DataFrame, codes: CodeNames, draw_probability: Any
) -> tuple[pd.DataFrame, dict[Any, Floats], dict[Any, str]]:
    """Read a sheet's hand codes by position, with each code's draw probabilities and warning."""
    n, names = len(values), dict(zip(codes.names, _measured(values), strict=True))
    ids = list(map(cell_text, values["id"] if "id" in values else range(1, n + 1)))
    read = read_hand_codes(sheet, ids, codes)
    hand = read.for_shares.rename(columns=names).reindex(range(n)).dropna(axis=1, how="all")
    if draw_probability is not None or np.isnan(read.draw_probability).all():
        return hand, dict.fromkeys(hand, _checked_probabilities(draw_probability, hand)), {}
    samples = {x: read.sample_for(str(x)) for x in hand}
    chances = {
        name: pd.Series(x.draw_probability, read.rows).reindex(hand.index).to_numpy()
        for name, x in samples.items()
    }
    return hand, chances, {name: x.warning for name, x in samples.items()}


def _checked_hand_codes(hand_codes: Any, values: pd.DataFrame, codes: CodeNames) -> pd.DataFrame:
    """Return 1, 0 or NaN under the names of `values`, from a 0/1 table or from labels."""
    if getattr(hand_codes, "ndim", 1) == 2 and not isinstance(hand_codes, pd.DataFrame):
        if hand_codes.shape != values.shape:
            raise RegBayesError(f"hand_codes has the shape {hand_codes.shape}, not {values.shape}.")
        hand_codes = pd.DataFrame(hand_codes, columns=values.columns)
    if not isinstance(hand_codes, pd.DataFrame):
        hand_codes = per_document(hand_codes, len(values), "hand_codes").to_frame()
        if values.shape[1] == 1 and pd.api.types.is_numeric_dtype(hand_codes.iloc[:, 0]):
            hand_codes.columns = values.columns
    if len(hand_codes) != len(values):
        raise RegBayesError(
            f"hand_codes has {len(hand_codes):,} rows for {len(values):,} documents. Give every "
            "document a row, with missing values where it was not coded."
        )
    table = _measured(hand_codes).reset_index(drop=True)
    if not all(map(pd.api.types.is_numeric_dtype, table.dtypes)):
        read = read_hand_codes(table, list(map(str, table.index)), codes).for_shares
        read = read.set_axis(values.columns, axis=1).reindex(table.index)
        return read.dropna(axis=1, how="all")
    if strays := [str(name) for name in table if name not in values]:
        hint = did_you_mean(strays[0], map(str, values))
        raise RegBayesError(f"hand_codes has a column '{strays[0]}', and values has none.{hint}")
    return pd.DataFrame({name: _as_shares(column) for name, column in table.items()})


def _checked_probabilities(given: Any, hand: pd.DataFrame) -> Floats:
    """Return the draw probabilities of the hand-coded documents, and NaN for the others."""
    is_read = hand.notna().any(axis=1).to_numpy()
    if given is None:
        raise RegBayesError(
            "hand_codes needs draw_probability: only a random sample corrects a share. If these "
            f"are a simple one, pass draw_probability={is_read.sum()} / {len(hand)}."
        )
    cells = per_document(
        [given] * len(hand) if np.ndim(given) == 0 else given, len(hand), "draw_probability"
    )
    texts = cells[is_read].astype(object).map(cell_text).str.strip()
    texts = texts[~texts.str.lower().isin(NO_VALUE)]
    numbers = read_numbers(texts, "draw_probability")
    if len(bad := texts[~numbers.between(0, 1, inclusive="right")]):
        raise RegBayesError(
            f"draw_probability is '{bad.iloc[0]:.40}' in row {bad.index[0] + 1}. It must be above "
            "0 and at most 1, or missing for a document that was chosen."
        )
    return numbers.reindex(hand.index).to_numpy()

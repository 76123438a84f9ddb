"""Group words by meaning. A group is an array of places in `DraftingCorpus.words`, best first."""

from __future__ import annotations

import numpy as np
import scipy  # `scipy.cluster` is slow to import, and loads on first use
from scipy.special import gammainc

from regbayes._types import Floats, Ints
from regbayes.analysis.drafting.entries import share_a_stem
from regbayes.analysis.drafting.material import DraftingCorpus
from regbayes.coding.algebra import unit

_WORDS, _WORDS_A_GROUP = 600, 12  # words to group: in all, or per group if that is more
_ROUNDS, _LEAST_COSINE = 5, 0.3  # of a seed to the middle of the better ones
_FARTHEST = 0.75  # the mean cosine distance at which words are still one subject
_POWER = 0.5  # of a word's salience, as its weight
_CHANCE = 0.001
_COMPANIONS, _SHARED = 3, 0.2  # a seed shares this part of its rows with so many best words
_SPARE = 1.3  # more groups are made than are wanted, so that the smallest can take the outliers
_ALIKE = 0.6  # the cosine at which two groups are one subject
_OF_STEM = 0.4  # added to it where their best words share a stem, as "economy" and "economics"
_PRECISION = 0.4  # the least share of a seed's passages that are nearest its own group


def main_groups(material: DraftingCorpus, n_groups: int) -> list[Ints]:
    """Share out the most salient words among this many groups, if there are enough."""
    words = np.argsort(-material.salience, kind="stable")[: max(_WORDS, _WORDS_A_GROUP * n_groups)]
    n_tried = min(round(_SPARE * n_groups), max(len(words) // 2, 1))
    return _without_imprecise_words(
        material, _merge_down_to(material, divided(material, words, n_tried), n_groups)
    )


def divided(material: DraftingCorpus, words: Ints, n_groups: int) -> list[Ints]:
    """Cluster words by Ward's method, and refine that by k-means weighted by salience.

    Ward's tree keeps the groups alike when more or fewer are asked for.
    """
    if not len(words):
        return []
    vectors, weight = material.meaning[words], material.salience[words] ** _POWER
    label = ward(vectors, n_groups)
    for _ in range(_ROUNDS):
        members = label == np.unique(label)[:, None]
        label = (vectors @ unit((members * weight) @ vectors).T).argmax(axis=1)
    return _ranked(material, words, label)


def natural_groups(material: DraftingCorpus, words: Ints) -> list[Ints]:
    """Cluster words by average linkage, with as many groups as their distances call for."""
    label = np.zeros(len(words), int)
    if len(words) > 1:
        hierarchy = scipy.cluster.hierarchy
        tree = hierarchy.linkage(material.meaning[words], "average", "sqeuclidean")
        label = hierarchy.fcluster(tree, 2 * _FARTHEST, "distance")
    return _ranked(material, words, label)


def ward(vectors: Floats, n_groups: int) -> Ints:
    if len(vectors) <= n_groups:
        return np.arange(len(vectors))
    hierarchy = scipy.cluster.hierarchy
    return hierarchy.cut_tree(hierarchy.linkage(vectors, "ward"), n_groups)[:, 0]


def middle(material: DraftingCorpus, group: Ints) -> Floats:
    return unit(material.salience[group] ** _POWER @ material.meaning[group])


def _merge_down_to(material: DraftingCorpus, groups: list[Ints], n_groups: int) -> list[Ints]:
    """Join groups that are much alike while there are too many, and then drop the smallest."""
    while len(groups) > n_groups:
        middles = np.array([middle(material, group) for group in groups])
        leads = [material.words[group[0]] for group in groups]
        are_forms = [[" " not in x + y and share_a_stem(x, y) for x in leads] for y in leads]
        cosines = np.triu(middles @ middles.T + _OF_STEM * np.array(are_forms), 1)
        if cosines.max() < _ALIKE:
            break
        first, second = divmod(int(cosines.argmax()), len(groups))
        label = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        groups = _ranked(material, np.concatenate(groups), np.where(label == second, first, label))
    return groups[:n_groups]


def _ranked(material: DraftingCorpus, words: Ints, label: Ints) -> list[Ints]:
    """Drop each group's outliers, and sort the words and the groups, the most salient first."""
    groups = []
    for k in np.unique(label):
        group = words[label == k]
        cosine = material.meaning[group] @ middle(material, group)
        order = np.argsort(-material.salience[group] * cosine**2, kind="stable")
        groups.append(_without_strays(material, group[order]))
    return sorted(groups, key=lambda group: -material.salience[group].sum())


def _without_strays(material: DraftingCorpus, group: Ints) -> Ints:
    """Keep each word that is like the better ones, since a group takes in whatever is nearest."""
    kept = group[:1]
    for word in group[1:]:
        is_near = material.meaning[word] @ middle(material, kept) >= _LEAST_COSINE
        if is_near and (material.own is not None or _co_occurs(material, word, kept)):
            kept = np.append(kept, word)
    return kept


def _co_occurs(material: DraftingCorpus, word: int, others: Ints) -> bool:
    """Say whether a word shares a stem or many rows with the others, for lack of an encoder."""
    if any(share_a_stem(material.words[word], material.words[x]) for x in others):
        return True
    theirs = material.by_row[:, others[:_COMPANIONS]].sum(axis=1) > 0
    n_shared = theirs[material.by_row[:, [word]].indices].sum()
    expected = material.n_rows[word] * theirs.mean()
    is_often = n_shared >= _SHARED * material.n_rows[word]
    return bool(is_often and gammainc(n_shared, expected) < _CHANCE)  # Poisson's tail


def _without_imprecise_words(material: DraftingCorpus, groups: list[Ints]) -> list[Ints]:
    """Drop the words whose passages are mostly nearer another group: they would be bad seeds."""
    if not groups:
        return []
    holds, vectors = material.holds, material.vectors
    has = np.column_stack([holds[:, group].sum(axis=1) > 0 for group in groups])
    nearest = (vectors @ unit((has.T * material.weight) @ vectors).T).argmax(axis=1)
    kept = []
    for k, group in enumerate(groups):
        own = holds[:, material.meant[group]]
        precision = (1.0 * (nearest == k)) @ own / own.sum(axis=0)
        kept.append(group[precision >= min(_PRECISION, precision.max())])
    return kept

"""A codebook on a corpus: compile each rule, and decide before the fit which to enforce."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from regbayes._types import Ints
from regbayes.constraints.compiler import Compiler
from regbayes.constraints.matching import steered_terms
from regbayes.constraints.observed import ObservedAtoms
from regbayes.constraints.raters import Panel, weigh_panel
from regbayes.constraints.rule import CompiledRule
from regbayes.constraints.verdicts import is_refuted_by_hand
from regbayes.constraints.weights import FocusWeight, SizeWeight, Weight
from regbayes.corpus.encoders import Encoder
from regbayes.corpus.vocabulary import Pruning
from regbayes.formats.beliefs import Beliefs
from regbayes.inference.state import Priors
from regbayes.logic import statements as s
from regbayes.logic.codebook import Codebook
from regbayes.logic.expansion import focus_formula, shared_seed_formula, size_formula
from regbayes.logic.formulas import Code, Formula, walk
from regbayes.logic.printer import show_term
from regbayes.runtime.threads import Threads
from regbayes.screening.coverage import Coverage, coverage_of, seed_tokens
from regbayes.screening.hand_record import HandRecord, hand_record
from regbayes.screening.meaning import are_close_in_meaning
from regbayes.screening.support import Pilot, Support
from regbayes.screening.vocabulary import ModelInput, Vocabulary

Objector: TypeAlias = Literal["raters", "hand codes", "corpus"]

_MOST_WORDS_SCREENED = 200
_MARGIN = 0.015  # the last cases of a sentence rule take huge weights, which bend its topics


@dataclass
class CompiledClaim:
    """One statement of the codebook, and all that is known of it."""

    claim: s.Claim
    raters: list[str]
    panel: Panel
    formula: Formula
    rule: CompiledRule
    coverage: list[Coverage]
    focus: CompiledRule | None = None
    support: Support | None = None
    supported_words: list[str] = field(default_factory=list)
    """The words that `support.by_word` scores."""
    set_aside_by: Objector | None = None
    is_measured_on_sample: bool = False
    hand: HandRecord | None = None
    are_words_close_in_meaning: bool = False

    @property
    def name(self) -> str:
        return str(self.claim.name)

    @property
    def is_in_force(self) -> bool:
        return self.rule.is_matched and self.set_aside_by is None

    @property
    def objection(self) -> Objector | None:
        """Who would set the rule aside. The corpus judges only whether words belong together."""
        if self.panel.is_scattered:
            return "raters"
        is_concept = isinstance(self.claim, s.Concept)
        if self.hand and not is_concept and is_refuted_by_hand(self.hand.n_right, self.hand.n):
            return "hand codes"
        return "corpus" if self.is_unsupported and not self.are_words_close_in_meaning else None

    @property
    def is_unsupported(self) -> bool:
        return bool(self.says_words_belong_together and self.support and self.support.is_refuted)

    @property
    def says_words_belong_together(self) -> bool:
        return isinstance(self.claim, s.Concept | s.MustLink) and self.claim.bound != "<="


@dataclass(frozen=True)
class RuleOptions:
    """How rules get their weights, and whether they may be set aside."""

    make_weight: Callable[[s.Claim, Panel], Weight]
    """Gives a claim's weight for its raters' belief."""
    beliefs: Beliefs = field(default_factory=dict)
    is_robust: bool = False
    is_hand_set: bool = False
    """As in Fold.all: no rule is screened, and concepts have no focus."""


class CompiledCodebook:
    """A codebook's claims on one corpus, screened and ready for the sweep.

    With `threads`, a small pilot fit measures how far the corpus supports each list of words.
    """

    def __init__(
        self,
        codebook: Codebook,
        rows: ModelInput,
        n_topics: int,
        options: RuleOptions,
        threads: Threads | None = None,
        hand: pd.DataFrame | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        self.codebook, self.atoms = codebook, rows.atoms
        self.vouched_for = _vouched_for(codebook, hand)
        self._compiler = Compiler(codebook, self.atoms, n_topics)
        self.cases = []
        self.size_guards: list[tuple[Formula, CompiledRule]] = []
        for claim in codebook.token_claims:
            rated = options.beliefs.get(claim.name) or {
                f"rater {n}": x for n, x in enumerate(claim.beliefs, 1)
            }
            panel, formula = weigh_panel(list(rated.values())), codebook.formula_of(claim)
            rule = self._compiler.compile(claim.name, formula, options.make_weight(claim, panel))
            coverage = coverage_of(claim, codebook, self.atoms, rows.pruning)
            self.cases.append(CompiledClaim(claim, list(rated), panel, formula, rule, coverage))
            if hand is not None:
                self.cases[-1].hand = hand_record(claim, rule, codebook, self.atoms, hand)
        if threads is not None and not options.is_hand_set:
            self._screen(threads)
            if encoder is not None:
                self._compare_meanings(rows.vocabulary.words, encoder, threads)
        if options.is_robust:
            self._set_aside_unreliable()
        self._share_seeds()
        if options.is_hand_set:
            for case in self.cases:
                case.rule.weight.scale = case.rule.fraction
        else:
            self._add_focus()
            self._guard_topics()

    @property
    def concepts(self) -> list[tuple[CompiledClaim, s.Concept]]:
        """The concepts that are in force."""
        in_force = (case for case in self.cases if case.is_in_force)
        return [(case, case.claim) for case in in_force if isinstance(case.claim, s.Concept)]

    @property
    def enforced(self) -> list[CompiledRule]:
        """The rules that take part in the fit."""
        return [rule for _, _, rule in self.in_fit]

    @property
    def in_fit(self) -> list[tuple[str, Formula, CompiledRule]]:
        """The rules that take part in the fit, each with its name and formula."""
        rules = []
        for case in (case for case in self.cases if case.is_in_force):
            rules.append((case.name, case.formula, case.rule))
            if case.focus and isinstance(case.claim, s.Concept):
                rules.append((case.name, self.focus_formula(case.claim), case.focus))
        rules += [("size", formula, guard) for formula, guard in self.size_guards]
        return [(name, formula, rule) for name, formula, rule in rules if rule.weight.penalty > 0]

    def _screen(self, threads: Threads) -> None:
        """Measure the support of every rule that lists several words."""
        pilot = None
        for case in self.cases:
            words = self._words_of(case.claim)
            if len(words) > 1:
                pilot = pilot or Pilot(self.atoms.corpus, threads)
                if found := pilot.support(list(words.values())):
                    scored, case.support = found
                    case.supported_words = [list(words)[place] for place in scored]

    def _compare_meanings(self, vocabulary: list[str], encoder: Encoder, threads: Threads) -> None:
        for case in (case for case in self.cases if case.is_unsupported):
            n_documents = np.diff(self.atoms.corpus.counts_by_word.indptr)
            common = [vocabulary[v] for v in np.argsort(-n_documents, kind="stable")]
            case.are_words_close_in_meaning = are_close_in_meaning(
                case.supported_words, common, encoder, threads
            )

    def _set_aside_unreliable(self) -> None:
        for case in self.cases:
            is_spared = case.objection == "corpus" and case.name in self.vouched_for
            if case.rule.is_matched and not case.claim.keep and not is_spared:
                case.set_aside_by = case.objection

    def _share_seeds(self) -> None:
        """Let concepts in force share the words that several of them list."""
        concepts = self.concepts
        seeds = {x.name: seed_tokens(x, self.codebook, self.atoms) for _, x in concepts}
        shared = shared_seed_formulas(self.codebook, seeds)
        for case, concept in concepts:
            if concept.name in shared:
                case.formula = shared[concept.name]
                case.rule = self._compiler.compile(concept.name, case.formula, case.rule.weight)

    def _add_focus(self) -> None:
        for case, concept in self.concepts:
            if concept.focus is not None:
                like = case.rule.weight
                weight = FocusWeight(
                    concept.focus, ">=", like.tolerance, like.penalty, is_noisy=like.is_noisy
                )
                case.focus = self._compiler.compile(
                    concept.name, self.focus_formula(concept), weight
                )

    def _guard_topics(self) -> None:
        """Delay the rules that could empty a topic, and guard the size of the topics they name."""
        cases = [case for case in self.cases if case.is_in_force and case.rule.can_be_emptied]
        for case in cases:
            case.rule.weight.delay(_MARGIN)
        named = {k for case in cases for k in self.codebook.topics_in(case.formula)}
        for k in sorted(named):
            like, formula = cases[0].rule.weight, self.codebook.unshadowed(size_formula(k))
            weight = SizeWeight(0, "=", 0, like.penalty, is_noisy=like.is_noisy)
            weight.delay()
            self.size_guards.append((formula, self._compiler.compile("size", formula, weight)))

    def focus_formula(self, concept: s.Concept) -> Formula:
        return self.codebook.unshadowed(focus_formula(concept))

    def _words_of(self, claim: s.Claim) -> dict[str, Ints]:
        """Map each word that the claim steers to its modelled tokens; of many, the commonest."""
        atoms = self.codebook.word_atoms(claim)
        exclusions = [term for atom in atoms for term in atom.terms if term.excluded]
        words = {}
        for term in steered_terms(claim, self.codebook):
            positions = self.atoms.matcher.positions([term, *exclusions])
            words[show_term(term)] = self.atoms.corpus.only_modelled(positions)
        commonest = sorted(words, key=lambda word: -len(words[word]))[:_MOST_WORDS_SCREENED]
        return {word: words[word] for word in words if word in commonest and len(words[word])}


def _vouched_for(codebook: Codebook, hand: pd.DataFrame | None) -> set[str]:
    """The concepts with a definition, an example or a hand code, or that a rule over codes names.

    How words occur together is weak evidence, and cannot set one of these aside.
    """
    names = {*codebook.definitions, *codebook.examples}
    if hand is not None:
        names.update(hand.columns[(hand == 1).any()])
    for claim in codebook.code_claims:
        if isinstance(claim, s.Frame):
            names.update(claim.codes)
        else:
            atoms = (x for x in walk(codebook.formula_of(claim)) if isinstance(x, Code))
            names.update(name for atom in atoms for name in atom.codes)
    return names


class Plan(NamedTuple):
    """Everything that is settled before the first sweep."""

    atoms: ObservedAtoms
    vocabulary: Vocabulary
    pruning: Pruning
    compiled: CompiledCodebook
    priors: Priors


def shared_seed_formulas(codebook: Codebook, seeds: Mapping[str, Ints]) -> dict[str, Formula]:
    """For each concept whose seed tokens another lists too, a formula that shares them."""
    claimed = np.bincount(np.concatenate([np.zeros(0, dtype=int), *seeds.values()]))
    shared = {name: x for name, own in seeds.items() if len(x := own[claimed[own] > 1])}
    concepts, formulas = [x for x in codebook.concepts if x.name in shared], {}
    if not concepts:
        return {}
    tokens = [shared[x.name] for x in concepts]
    start = np.cumsum([0, *map(len, tokens)])
    lists = sparse.csr_array((np.ones(start[-1]), np.concatenate(tokens), start))
    for concept, overlap in zip(concepts, (lists @ lists.T).toarray(), strict=True):
        sharers = [concepts[k] for k in np.flatnonzero(overlap) if concepts[k] is not concept]
        formulas[concept.name] = codebook.unshadowed(shared_seed_formula(concept, sharers))
    return formulas

"""Convert rule text and `Rule` objects to bounded expectations on a sample."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from pathlib import Path

from regbayes.constraints.raters import weigh_panel
from regbayes.errors import RuleError
from regbayes.formats.text import read_text
from regbayes.logic.formulas import Formula
from regbayes.logic.mistakes import Mistake
from regbayes.logic.parser import parse
from regbayes.logic.printer import show_statement
from regbayes.logic.statements import Rule, Statement
from regbayes.logic.typography import unix_lines
from regbayes.regularization.bounded_expectations import BoundedExpectation, Slack, interval
from regbayes.regularization.grounding import Interpretation, count_groundings


def rule_expectations(
    rules: str | Path | Statement,
    interpretation: Interpretation,
    penalty: float | None,
    tolerance: float,
    robust: bool,
) -> Iterator[BoundedExpectation]:
    """Yield a bounded expectation for each rule.

    It is (belief - tolerance) P <= H <= (belief + tolerance) P, on the sides that the rule bounds.
    """
    source = str(rules) if isinstance(rules, Path) else ""
    text = _text(rules)
    slack = Slack(math.inf if penalty is None else penalty)
    if not (statements := parse(text, source)):
        raise RuleError(f"{source or 'The rule text'} holds no rule.")
    for rule in statements:
        if not isinstance(rule, Rule):
            raise RuleError(
                f"A '{rule.kind}' statement belongs to a topic model. Here each statement is a "
                "formula, such as: rule helps: forall i: treated(i) -> improves(i) @ 0.9"
            )
        assert isinstance(rule.formula, Formula)
        try:
            held, premises = count_groundings(rule.formula, interpretation)
        except Mistake as mistake:
            raise mistake.in_text(text, source) from None
        panel = weigh_panel(rule.beliefs)
        low, high = interval(panel.belief(robust), rule.bound)
        yield BoundedExpectation(
            str(rule.name),
            held[None],
            premises[None],
            low - tolerance,
            high + tolerance,
            slack,
            panel,
            robust and not rule.keep,
        )


def _text(rules: str | Path | Statement) -> str:
    if isinstance(rules, Statement):
        return show_statement(rules)
    text = read_text(rules, "rule file") if isinstance(rules, Path) else rules
    return textwrap.dedent(unix_lines(text))

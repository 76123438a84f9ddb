"""Change some statements of a rule file, and leave its other lines and its comments as they are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from regbayes.logic.parser import without_comments
from regbayes.logic.printer import show_statement
from regbayes.logic.statements import Statement
from regbayes.logic.typography import plain_signs
from regbayes.workbench.versions import parsed


@dataclass(eq=False)
class _Part:
    """A statement's lines, or some lines between statements."""

    statement: Statement | None
    lines: list[str] = field(default_factory=list)

    @property
    def comments(self) -> list[str]:
        return list(filter(None, map(_comment, self.lines)))


class RuleText:
    def __init__(self, text: str) -> None:
        statements, self._parts = iter(parsed(text).statements), list[_Part]()
        between: list[str] = []
        for line in text.rstrip("\n").split("\n") if text.strip() else []:
            if not (code := without_comments(plain_signs(line))).strip():
                between.append(line)
            elif code[0].isspace() and self._parts:
                self._parts[-1].lines += [*between, line]
                between = []
            else:
                self._parts += [_Part(None, between), _Part(next(statements), [line])]
                between = []
        self._parts.append(_Part(None, between))

    def __str__(self) -> str:
        return "".join(f"{line}\n" for part in self._parts for line in part.lines)

    def __iter__(self) -> Iterator[Statement]:
        return iter([part.statement for part in self._parts if part.statement is not None])

    def replace(self, old: Statement, new: Statement | None) -> None:
        """Put a statement in the place of another, or with None remove that one."""
        if new == old:
            return
        part = self._part(old)
        part.statement, part.lines = new, part.comments
        if new is not None:
            part.lines[-1:] = ["  ".join([show_statement(new), *part.lines[-1:]])]

    def swap(self, old: Sequence[Statement], new: Sequence[Statement]) -> None:
        """Put statements in the place of others, or at the end if there are none."""
        self.add(new, after=old[-1] if old else None)
        for statement in old:
            self.replace(statement, None)

    def switch_off(self, old: Statement, reason: str) -> None:
        """Turn a statement into a comment."""
        part = self._part(old)
        part.statement, part.lines = None, [f"# {x}" for x in (reason, *part.lines)]

    def add(self, new: Sequence[Statement], after: Statement | None = None) -> None:
        """Add statements after another, or at the end."""
        place = len(self._parts) if after is None else self._parts.index(self._part(after)) + 1
        self._parts[place:place] = [_Part(x, [show_statement(x)]) for x in new]

    def _part(self, statement: Statement) -> _Part:
        return next(part for part in self._parts if part.statement is statement)


def _comment(line: str) -> str:
    """A line's comment as it was typed, or nothing."""
    n_signs_before = without_comments(plain_signs(line)).count("#")
    parts = line.split("#", n_signs_before + 1)
    return f"#{parts[-1]}".rstrip() if len(parts) > n_signs_before + 1 else ""

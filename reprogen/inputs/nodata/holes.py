"""The places in a program where something random stands in for what is missing."""

import ast
import itertools
from dataclasses import dataclass, field

from .trees import keys, last_name
from .uses import Batch, Kind


@dataclass(frozen=True)
class Hole:
    name: str
    kind: Kind
    line: int
    is_label: bool = False
    batch: Batch | None = None
    source: str = ""  # the code that it replaces


@dataclass
class Unread:
    tree: ast.Module
    holes: dict[str, Hole] = field(default_factory=dict)  # by the mark that stands in the tree
    dropped: list[int] = field(default_factory=list)
    causes: dict[int, str] = field(default_factory=dict)  # what a dropped line lacked
    gaps: list[tuple[str, int]] = field(default_factory=list)  # what a dropped part of the training lacked

    def new_name(self, node: ast.expr, kind: Kind) -> str:
        """For a hole in place of an expression that has no name."""
        words = [last_name(part) for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute)]
        word = next((w.lower() for w in words if w not in ("len", "shape", "values", "nunique")), "data")
        stem = f"n_{word}" if kind is Kind.NUMBER else "dataset" if kind is Kind.DATASET else f"{word}_values"
        taken = keys(self.tree) | {hole.name for hole in self.holes.values()}
        return next(name for n in itertools.count(1) if (name := stem + str(n) * (n > 1)) not in taken)

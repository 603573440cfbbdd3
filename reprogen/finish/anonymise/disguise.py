"""What the finders of private things hand to the anonymiser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...syntax.tree import Proposal


@dataclass(frozen=True)
class Disguise:
    """One way to hide one private thing."""

    changes: Proposal
    in_message: Mapping[str, str] = field(default_factory=dict)  # how the error's words may change with it


# The ways to hide one thing, wherever it stands; the most private first.
Secret = Sequence[Disguise]

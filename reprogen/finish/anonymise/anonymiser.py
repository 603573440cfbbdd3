"""Hide all that a program could reveal, but for what it is shown to need."""

import itertools
from collections.abc import Callable, Mapping, Sequence

from ...syntax.names import restore_names
from ...syntax.program import Program
from ...syntax.tree import Changes
from .disguise import Disguise, Secret
from .numbers import planted_numbers, recorded_numbers, typed_numbers
from .strings import borrowed_keywords, free_text, without_sensitive_text
from .vocabulary import Vocabulary

# Whether a program still does its job, given that the error's words change in this way.
Test = Callable[[Program, Mapping[str, str]], bool]
_FINDERS = (free_text, borrowed_keywords, recorded_numbers, planted_numbers, typed_numbers)


def anonymised(program: Program, vocabulary: Vocabulary, holds: Test | None = None) -> Program:
    """The program with every disguise that `holds`.

    Without a test, nothing is needed. Paths, addresses and tokens go even if they are.
    """
    for find in _FINDERS:
        program = _hidden(program, list(find(program, vocabulary)), holds or (lambda *_: True))
    return restore_names(without_sensitive_text(program), all_of_them=True)


def _hidden(program: Program, secrets: list[Secret], holds: Test) -> Program:
    """Each round tries the next disguise on all that are left: together, and then by halves."""
    accepted: Changes = {}

    def refused(group: Sequence[Secret], turn: int) -> list[Secret]:
        disguises: list[Disguise] = [secret[turn] for secret in group]
        changes = {old: new for disguise in disguises for old, new in disguise.changes.items()}
        in_message = {old: new for disguise in disguises for old, new in disguise.in_message.items()}
        if holds(program.edit(accepted | changes), in_message):
            accepted.update(changes)
            return []
        half = len(group) // 2
        return refused(group[:half], turn) + refused(group[half:], turn) if half else list(group)

    for turn in itertools.count():
        if not (secrets := [secret for secret in secrets if turn < len(secret)]):
            break
        secrets = refused(secrets, turn)
    return program.edit(accepted)

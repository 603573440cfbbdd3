"""The statements that stay in a draft although nothing uses their results."""

from collections.abc import Callable
from functools import cached_property

import libcst as cst

from ..model import Raised, Recording, Value, is_a_librarys_object, is_model_part
from ..oracle.kinds import kind_of
from ..oracle.suspects.names import misspellings
from ..syntax.calls import receiver
from ..syntax.program import Mark, Program
from ..syntax.prune import may_have_effect
from ..syntax.tree import Statement, find, walk
from .plan import Plan
from .stack import FailingStack


class Roots:
    """Tells `prune` which they are."""

    def __init__(self, program: Program, stack: FailingStack, recording: Recording, error: Raised) -> None:
        self._program, self._stack, self._recording, self._error = program, stack, recording, error

    def of(self, plan: Plan) -> Callable[[Program, Statement], bool]:
        """The test for a plan's draft."""
        return _ran if plan.full else self._is_context if plan.whole else self.has_effect

    def has_effect(self, program: Program, statement: Statement) -> bool:
        """Whether it is on the failing stack, or may change the model or the object that failed."""
        if isinstance(statement, cst.FunctionDef | cst.ClassDef):  # a decorator may register it
            return statement.name.value in self._meant or any(
                not program.scopes.path(d.decorator) and _calls_users(program, d)
                for d in statement.decorators
            )
        if any(program.mark(node) in self._open_marks for node in walk(statement)):
            return True
        holds_memory = kind_of(self._error).needs_its_device and isinstance(
            statement, cst.Assign | cst.AugAssign
        )
        is_simple = isinstance(statement, cst.BaseSmallStatement) and (
            may_have_effect(statement) or holds_memory
        )
        values = map(program.recorded, walk(statement))
        return is_simple and any(is_model_part(value) or value in self._failing_object for value in values)

    @cached_property
    def _failing_object(self) -> list[Value]:
        """The library's object whose method failed, for the state that earlier calls gave it."""
        failing = self._stack.nodes[-1]
        owner = self._program.recorded(receiver(failing)) if isinstance(failing, cst.Call) else None
        own = [source.module for source in self._recording.files]
        return [owner] if owner and is_a_librarys_object(owner, own) else []

    def _is_context(self, program: Program, statement: Statement) -> bool:
        """A result that was only logged, such as an accuracy, still shows how the model is used."""
        names = (
            {name.value for name in find(statement, cst.Name)} if isinstance(statement, cst.Assign) else set()
        )
        uses_the_model = may_have_effect(statement) and not names.isdisjoint(self._names_of_model_parts)
        return uses_the_model or self.has_effect(program, statement)

    @cached_property
    def _names_of_model_parts(self) -> set[str]:
        return {
            name.value for name in self._program.find(cst.Name) if is_model_part(self._program.recorded(name))
        }

    @cached_property
    def _meant(self) -> set[str]:
        """The definitions that a misspelt name may have been meant for."""
        names = (definition.name.value for definition in self._program.definitions)
        return {name for _, name in misspellings(self._error.message, names)}

    @cached_property
    def _open_marks(self) -> set[Mark]:
        return {self._program.mark(user_frame.node) for user_frame in self._stack.user_frames}


def _ran(program: Program, statement: Statement) -> bool:
    """Whatever the user's own run did may have had an effect."""
    return bool(program.mark(statement).line) and may_have_effect(statement)


def _calls_users(program: Program, decorator: cst.Decorator) -> bool:
    return not program.scopes.path(find(decorator, cst.Name)[0])

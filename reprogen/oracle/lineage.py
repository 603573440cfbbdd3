"""Follow what a failure turns on back to the operations that made it.

Any of them may hold the fault, unless a cure shows otherwise. A tensor is followed by its values, or only as
long as it has the trait that the error is about, such as a size.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import libcst as cst

from ..knowledge.torch_api import PLUMBING, SETTERS, SIZES, TAKES_ONLY_THE_KIND
from ..model import Array, Atom, Container, Definition, Object, Tensor, Value, is_model_part, tensors
from ..syntax.program import Mark
from ..syntax.tree import Node, last_name
from .fault import OF_VALUES, FaultProperty, traits_of
from .influences import Influences
from .operations import calls_own_code, given_to, is_a_slice, is_an_operation, is_learnt
from .origins import sizes_stated
from .steps import Step
from .suspects import Case

_VISITS = 3  # of one node, which a loop may have run many times
_MAX_LEADS = 4000
_NO_TENSORS = frozenset[object]()  # traits that none has
_USUAL = ("forward", "_forward", "__init__")  # that a library calls these is nothing to show


@dataclass(frozen=True)
class Lead:
    """A step, and what matters about its value."""

    step: Step
    traits: frozenset[object] | None = None  # None for the values themselves
    batch: Tensor | None = None  # only the part of a sample that went into this


class Lineage:
    """The operations that some leads go back to, the nearest first."""

    def __init__(
        self, case: Case, fault: FaultProperty, leads: Iterable[Lead], depth: int, *, is_wide: bool
    ) -> None:
        """It goes `depth` operations back.

        If it `is_wide`, it also follows the numbers behind a trait, and what decided that a step ran.
        """
        assert case.trace
        self._case, self._trace, self._program = case, case.trace, case.trace.program
        self._fault, self.is_wide, self._influences = fault, is_wide, Influences(case.trace, fault)
        self.operations: dict[Node, Step] = {}
        self.marks: set[Mark] = set()  # of all that it passes, stand-ins too
        self._builders: dict[Definition, Step] = {}
        pending, seen, visits = list(leads), set[Lead](), Counter[object]()
        for _ in range(depth):
            further: list[Lead] = []
            for lead in pending:
                key = (lead.step.node, lead.traits)
                if lead not in seen and visits[key] < _VISITS and len(seen) < _MAX_LEADS:
                    seen.add(lead)
                    visits[key] += 1
                    found = list(self._follow(lead)) if self._is_of_interest(lead) else []
                    (further if lead.step.node in self.operations else pending).extend(found)
            pending = further

    def _is_of_interest(self, lead: Lead) -> bool:
        value = lead.step.value
        if lead.step.node not in self._program.parent:
            return False
        if lead.batch and isinstance(value, Atom | Tensor | Array) and not fits(value, lead.batch):
            return False
        has_traits = lead.traits is not None and isinstance(value, Tensor)
        return not has_traits or not traits_of(value, self._fault).isdisjoint(lead.traits or ())

    def _follow(self, lead: Lead) -> Iterator[Lead]:
        trace, step, source = self._trace, lead.step, self._trace.source(lead.step)
        mark = self._program.mark(step.node)
        self.marks.add(mark)
        if mark.stands_for:
            return
        lead = replace(lead, batch=None) if isinstance(step.value, Atom | Tensor | Array) else lead
        yield from (replace(lead, step=each) for each in (source, trace.previous(step)) if each)
        yield from self._written(lead)
        yield from self._deciding(step)
        if trace.loop_of(step):
            batch = step.value if isinstance(step.value, Tensor) and lead.traits is None else None
            yield from (Lead(part, lead.traits, batch) for part in given_to(trace, step))
        elif spreads := self._influences.spreads(step):
            if step.value == Atom(None):
                self._keep(*spreads)
            yield from (replace(lead, step=spread) for spread in spreads)
        elif calls_own_code(trace, step):
            yield from self._called(step) if self.is_wide else ()
        elif source is step or isinstance(step.node, cst.Call):
            yield from self._operands(lead)
        elif isinstance(step.node, cst.Attribute | cst.Subscript):
            yield from (replace(lead, step=part) for part in trace.parts(step)[:1] if not tensors(part.value))

    def _called(self, call: Step) -> Iterator[Lead]:
        """Two models that one function built must stay alike, so both calls stay."""
        callee = self._trace.parts(call)[0]
        if (
            isinstance(callee.value, Definition)
            and callee.value.form == "function"
            and is_model_part(call.value)
        ):
            first = self._builders.setdefault(callee.value, call)
            if first.node is not call.node and not tensors(call.value):
                self._keep(first, call)
        yield Lead(callee, _NO_TENSORS)

    def _written(self, read: Lead) -> Iterator[Lead]:
        """A write that did not give the read its value is kept for what it may have been meant to do."""
        value, given = read.step.value, self._trace.previous(read.step)
        for write in self._influences.writes(read.step) if tensors(value) or not is_model_part(value) else ():
            self.marks.add(self._program.mark(write.node))
            is_stray = not (given and self._program.statement_of(given.node) is write.node)
            if is_stray and (not isinstance(write.node, cst.Call) or last_name(write.node) in SETTERS):
                self._keep(write)
            elif is_stray and self.is_wide:
                self._keep_an_operation(write)
            yield from self._deciding(write) if is_stray else ()
            yield from [replace(read, step=write)] if write.is_seen and value else ()

    def _operands(self, lead: Lead) -> Iterator[Lead]:
        trace, step, name = self._trace, lead.step, last_name(lead.step.node)
        for write in self._influences.writes_of_callbacks(step) if self.is_wide else ():
            self._keep(write)
            yield from self._deciding(write)
        reads_a_kind = TAKES_ONLY_THE_KIND.fullmatch(name) or (name in SIZES and not tensors(step.value))
        if reads_a_kind and (given := trace.inputs(step)):
            sizes = frozenset(self._case.quoted if self._fault is FaultProperty.SHAPE else ())
            yield from (Lead(each, lead.traits or sizes) for each in given)
        elif lead.traits is not None and (isinstance(step.value, Tensor) or step is trace.failing):
            yield from self._with_traits(step, lead.traits)
        elif not is_learnt(trace, step):
            if lead.traits is None or (self.is_wide and not is_model_part(step.value)):
                self._keep_an_operation(step)
            # The floats that go into an object or an effect are seldom what is wrong with it.
            skips_floats = lead.traits is None and self._fault not in OF_VALUES
            for part in given_to(trace, step):
                if not (skips_floats and isinstance(step.value, Object | None) and _is_of_floats(part.value)):
                    yield replace(lead, step=part)

    def _with_traits(self, step: Step, traits: frozenset[object]) -> Iterator[Lead]:
        """The operands that have them too. Where they first appear, all that went into that counts."""
        trace, is_of_shapes = self._trace, self._fault is FaultProperty.SHAPE
        given = (each.value for each in trace.inputs(step, sizes_too=True))
        before = frozenset(trait for each in given for trait in traits_of(each, self._fault))
        own = traits_of(step.value, self._fault) if step is not trace.failing else traits
        made = traits & own - before
        is_suspect = made or step is trace.failing or (is_of_shapes and is_a_slice(step.node))
        is_worked_out = is_of_shapes and made - sizes_stated(trace, step)
        if is_suspect and (self.is_wide or is_a_slice(step.node)):
            self._keep_an_operation(step)
        for part in given_to(trace, step):
            if tensors(part.value) or isinstance(part.value, Array):
                yield Lead(part, traits & own | (before - own if is_worked_out else _NO_TENSORS))
                yield from [Lead(part)] if is_worked_out and not _has_floats(part.value) else ()
            elif is_suspect and (self.is_wide or getattr(part.value, "value", None) in traits):
                yield Lead(part)

    def _deciding(self, step: Step) -> Iterator[Lead]:
        """The tests on its way, what was called to get there, and what was done to its object."""
        if not self.is_wide:
            return
        trace, tests = self._trace, self._influences.tests(step)
        self._keep(*tests)
        yield from (Lead(test, _NO_TENSORS) for test in tests)
        caller = trace.caller(step.frame) if step.frame > 0 else None
        while caller and caller.frame and not self._program.mark(caller.node).line:  # in a `Sequential`
            caller = trace.caller(caller.frame)
        if caller and isinstance(caller.node, cst.Call):
            is_a_callback = last_name(getattr(trace.events.function(step.frame), "name", None)) not in _USUAL
            is_a_callback = is_a_callback and not calls_own_code(trace, caller, as_a_stack=False)
            if is_a_callback and caller.is_seen:  # `callbacks` judges the open ones
                self._keep(caller)
            yield Lead(trace.at(caller.node.func, caller), None if is_a_callback else _NO_TENSORS)
        effects = trace.effects(step) if isinstance(step.value, Object) else ()
        yield from (
            Lead(each) for each in effects if last_name(each.node) not in (*PLUMBING, "register_buffer")
        )

    def _keep_an_operation(self, step: Step) -> None:
        if is_an_operation(self._trace, step):
            self._keep(step)

    def _keep(self, *steps: Step) -> None:
        for step in steps:
            values = [step.value, *(part.value for part in self._trace.parts(step))]
            is_users = self._case.is_users(step.node) and self._program.mark(step.node).line
            if is_users and not any(map(_is_a_list_of_layers, values)):
                self.operations.setdefault(step.node, step)
                self.marks.add(self._program.mark(step.node))


def _is_a_list_of_layers(value: Value | None) -> bool:
    return isinstance(value, Container) and is_model_part(value) and not tensors(value)


def _is_of_floats(value: Value | None) -> bool:
    return isinstance(value, Tensor) and value.floating


def _has_floats(value: Value | None) -> bool:
    return any(tensor.floating for tensor in tensors(value))


def fits(part: Value | None, batch: Tensor) -> bool:
    """Whether a loader may have made that batch of such parts of its samples."""
    if isinstance(part, Atom):
        return type(part.value) is (float if batch.floating else int) and len(batch.shape) == 1
    if not isinstance(part, Tensor | Array):
        return False
    return ("float" in part.dtype) == batch.floating and len(batch.shape) - len(part.shape) in (0, 1)

"""What decided a step besides its operands: the tests that let it run, and other writes to what it reads.

A fault may lie in code that gave the failure no value, such as a test that chose wrongly or a reset that missed.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from ..knowledge.torch_api import SETTERS, SIZES
from ..model import Atom, Object, Tensor, is_model_part
from ..syntax.calls import positional, receiver
from ..syntax.prune import is_written_to
from ..syntax.tree import Block, Comprehension, Node, find, last_name, statements
from .fault import FaultProperty
from .operations import calls_own_code, given_to, is_an_operation, is_learnt
from .steps import Step
from .trace import Trace

_JUMPS = (cst.Break, cst.Continue, cst.Return)
_CHANGES_ITEMS = frozenset(
    "add append appendleft clear discard extend insert pop popleft remove reverse setdefault sort update".split()  # noqa: SIM905
)
_NOWHERE = -1  # the frame of a step that never ran
_MAX_STEPS = 60
_LATEST = 2  # of a write's runs: the one that counted, and the one that this undid


class Influences:
    """Answers for one trace."""

    def __init__(self, trace: Trace, fault: FaultProperty) -> None:
        self._is_of_gradients = fault is FaultProperty.GRADIENT
        self._trace, self._program = trace, trace.program
        self._are_computed: dict[Node, bool] = {}

    def tests(self, step: Step) -> list[Step]:
        """Those of its own function that led to it or chose its value, unless settings or counts decide them."""
        tests = [self._at(test, step) for test in self._conditions(step.node)]
        for test in (test for test in tests if test.node not in self._are_computed):
            is_a_filter = isinstance(self._program.parent[test.node], cst.CompIf)
            self._are_computed[test.node] = is_a_filter or self._is_computed(test)
        return [test for test in tests if self._are_computed[test.node]]

    def writes(self, read: Step) -> Iterator[Step]:
        """The stores and changes to the place that it reads, by that place's name, whether they ran or not."""
        for write in (write for place in self._places(read) for write in self._writes.get(place, ())):
            times = [time for time in self._trace.events.times(write) if time < read.time][-_LATEST:]
            yield from map(self._trace.seen, reversed(times)) if times else [Step(write, read.time, _NOWHERE)]

    def writes_of_callbacks(self, call: Step) -> Iterator[Step]:
        """The stores and changes in the user's functions that a library's call ran, such as its hooks."""
        events = self._trace.events
        homes = set(map(events.function, events.called(call.time, call.frame))) if call.is_seen else set()
        for write in (
            dict.fromkeys(write for each in self._writes.values() for write in each) if homes else ()
        ):
            if self._program.enclosing(write, cst.FunctionDef) in homes:
                yield Step(write, call.time, _NOWHERE)

    def spreads(self, parameter: Step) -> list[Step]:
        """What its function's call unpacked with `*` or `**`, which gave it a value or failed to."""
        caller = self._trace.caller(parameter.frame)
        given = caller.node.args if caller and isinstance(caller.node, cst.Call) else ()
        return [self._trace.at(each.value, caller) for each in given if each.star and caller]

    def _at(self, test: Node, step: Step) -> Step:
        """For a write that never ran, the test's last run."""
        times = self._trace.events.times(test) if step.frame == _NOWHERE else ()
        return self._trace.seen(times[-1]) if times else self._trace.at(test, step)

    def _is_computed(self, test: Step) -> bool:
        """Whether a library's function, a tensor's values or a size that varied went into it."""
        trace, found = self._trace, [test]
        outcomes = {trace.events.value(time) for time in trace.events.times(test.node)[-_MAX_STEPS:]}
        for step in found:
            node, origin = step.node, self._program.mark(step.node).origin
            is_read = (
                origin
                and origin.record
                and origin.record.changed
                and isinstance(getattr(origin.record.value, "value", 0), float)
            )
            of_a_tensor = [
                part for part in given_to(trace, step, with_results=False) if isinstance(part.value, Tensor)
            ]
            is_a_flag = (
                isinstance(node, cst.Attribute) and node.attr.value in self._writes and len(outcomes) > 1
            )
            is_a_flag = is_a_flag and isinstance(getattr(step.value, "value", 0), bool | None)
            if is_read or is_a_flag or (isinstance(node, cst.Call) and is_an_operation(trace, step)):
                return True
            if of_a_tensor and isinstance(node, cst.Attribute | cst.Call) and not calls_own_code(trace, step):
                if last_name(node) not in SIZES or len(outcomes) > 1:
                    return True
            elif of_a_tensor and is_an_operation(trace, step) and isinstance(step.value, Tensor):
                return True
            elif len(found) < _MAX_STEPS and not isinstance(step.value, Object | Tensor):
                nearer = [trace.previous(step), *([] if calls_own_code(trace, step) else trace.parts(step))]
                nearer += self.spreads(step) if isinstance(self._program.parent.get(node), cst.Param) else ()
                found += [each for each in nearer if each and each not in found]
        return False

    def _conditions(self, node: Node) -> Iterator[Node]:
        program = self._program
        yield from [node.test] if isinstance(node, cst.IfExp) else ()
        yield from (
            (each.test for each in find(node.for_in, cst.CompIf)) if isinstance(node, Comprehension) else ()
        )
        for outer in program.ancestors(node):
            if isinstance(outer, cst.FunctionDef | cst.ClassDef | cst.Lambda):
                return
            if isinstance(outer, cst.If | cst.IfExp | cst.While) and node is not outer.test:
                yield outer.test
            if isinstance(outer, Block):
                siblings: list[Node] = list(statements(outer))
                for earlier in siblings[: siblings.index(node)] if node in siblings else ():
                    if isinstance(earlier, cst.If) and any(find(earlier, jump) for jump in _JUMPS):
                        yield earlier.test
            node = outer

    def _places(self, read: Step) -> Iterator[object]:
        node = read.node
        if not (self._program.scopes.path(node) or is_written_to(self._program, node)):
            yield from filter(None, [self._place(node)])
        if self._is_of_gradients and is_learnt(self._trace, read) and not is_model_part(read.value):
            yield "requires_grad"
        keys = (
            positional(node)[:1] if isinstance(node, cst.Call) and last_name(node) in ("get", "pop") else ()
        )
        for key in (self._trace.at(each, read).value or _literal(each) for each in (*keys, *_index(node))):
            yield from [("key", key.value)] if isinstance(key, Atom) and isinstance(key.value, str) else ()

    def _place(self, node: Node | None) -> object:
        """A variable, or a field of any object. An item goes by its container."""
        while isinstance(node, cst.Subscript):
            node = node.value
        return (
            node.attr.value
            if isinstance(node, cst.Attribute)
            else self._program.scopes.variable.get(node or cst.Pass())
        )

    @cached_property
    def _writes(self) -> dict[object, list[Node]]:
        program, found = self._program, defaultdict[object, list[Node]](list)
        for target in (*program.find(cst.Attribute), *program.find(cst.Subscript)):
            if is_written_to(program, target) or isinstance(program.parent[target], cst.Del):
                home = program.enclosing(target, cst.FunctionDef)
                if program.mark(target).line and not (
                    isinstance(target, cst.Attribute) and home and home.name.value == "__init__"
                ):
                    keys = [("key", key.value) for key in map(_literal, _index(target)) if key]
                    for place in (self._place(target), *keys):
                        found[place].append(program.statement_of(target))
        for update in program.find(cst.AugAssign):
            found[program.scopes.variable.get(update.target)].append(update)
        for call in program.find(cst.Call):
            if last_name(call) in _CHANGES_ITEMS and not program.scopes.path(call.func):
                found[self._place(receiver(call))].append(call)
            elif last_name(call) in SETTERS:
                found[SETTERS[last_name(call)]].append(call)
            elif program.scopes.path(call.func) == "torch.save" and len(call.args) > 1:
                found[self._place(call.args[1].value)].append(call)
            elif last_name(call) == "register_buffer" and (name := _literal(call.args[0].value)):
                found[name.value].append(call)
        return {place: writes for place, writes in found.items() if place}


def _index(node: Node) -> list[Node]:
    part = node.slice[0].slice if isinstance(node, cst.Subscript) else None
    return [part.value] if isinstance(part, cst.Index) else []


def _literal(node: Node) -> Atom | None:
    return Atom(node.raw_value) if isinstance(node, cst.SimpleString) else None

"""What decided a step besides its operands: the tests that let it run, and other writes to what it reads.

A fault may lie in code that gave the failure no value, such as a wrong test or a reset that missed.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from ..knowledge.torch_api import SETTERS, SIZES
from ..model import Atom, Object, Tensor, is_model_part
from ..syntax.calls import positional, receiver
from ..syntax.program import Program
from ..syntax.prune import is_target, is_written_to
from ..syntax.tree import Block, Comprehension, Node, find, last_name, statements
from .fault import FaultProperty
from .operations import calls_own_code, given_to, is_an_operation, is_learnt
from .steps import Step
from .trace import Trace

_JUMPS = (cst.Break, cst.Continue, cst.Return)
_CHANGES_ITEMS = frozenset(
    """
    add append appendleft clear discard extend insert pop popleft remove reverse setdefault sort update
    """.split()  # noqa: SIM905
)
_NOWHERE = -1  # the frame of a write that no probe saw
_MAX_STEPS = 60  # behind a test
_LATEST = 2  # of a write's runs: the one that counted, and the one that this undid


class Influences:
    """Answers for one trace. A *place* is a variable, the name of a field, or a dict's key."""

    def __init__(self, trace: Trace, fault: FaultProperty) -> None:
        self._trace, self._events, self._program, self._fault = trace, trace.events, trace.program, fault
        self._matters: dict[Node, bool] = {}

    def tests(self, step: Step) -> list[Step]:
        """Those in its function that led to it or chose its value, but for tests of settings and counts."""
        tests = [
            self._run_of(test, step) for test in self._conditions(step.node) if not self._only_times_it(test)
        ]
        for test in (test for test in tests if test.node not in self._matters):
            is_a_filter = isinstance(self._program.parent[test.node], cst.CompIf)
            self._matters[test.node] = is_a_filter or self._is_computed(test)
        return [test for test in tests if self._matters[test.node]]

    def writes(self, read: Step) -> Iterator[Step]:
        """The stores and changes to the places that it reads, whether they ran or not."""
        for write in (write for place in self._places(read) for write in self._writes.get(place, ())):
            times = [time for time in self._events.times(write) if time < read.time][-_LATEST:]
            yield from map(self._trace.seen, reversed(times)) if times else [Step(write, read.time, _NOWHERE)]

    def writes_of_callbacks(self, call: Step) -> Iterator[Step]:
        """Those that the user's functions made to what a library's call gave them, as a hook may."""
        frames = self._events.called(call.time, call.frame) if call.is_seen else ()
        homes = dict.fromkeys(map(self._events.function, frames))
        given = (
            param.name for home in homes if isinstance(home, cst.FunctionDef) for param in home.params.params
        )
        for place in map(self._place, given):
            yield from (Step(write, call.time, _NOWHERE) for write in self._writes.get(place, ()))

    def spreads(self, step: Step) -> list[Step]:
        """For a parameter, what the call unpacked with `*` or `**`, which gave it a value or failed to."""
        is_a_parameter = isinstance(self._program.parent.get(step.node), cst.Param)
        caller = self._trace.caller(step.frame) if is_a_parameter else None
        if not (caller and isinstance(caller.node, cst.Call)):
            return []
        return [self._trace.at(each.value, caller) for each in caller.node.args if each.star]

    def _conditions(self, node: Node) -> Iterator[Node]:
        if isinstance(node, cst.IfExp):
            yield node.test
        if isinstance(node, Comprehension):
            yield from (each.test for each in find(node.for_in, cst.CompIf))
        for outer in self._program.ancestors(node):
            if isinstance(outer, cst.FunctionDef | cst.ClassDef | cst.Lambda):
                return
            if isinstance(outer, cst.If | cst.IfExp | cst.While) and node is not outer.test:
                yield outer.test
            siblings = list[Node](statements(outer) if isinstance(outer, Block) else ())
            for earlier in siblings[: siblings.index(node)] if node in siblings else ():
                if isinstance(earlier, cst.If) and any(find(earlier, jump) for jump in _JUMPS):
                    yield earlier.test
            node = outer

    def _only_times_it(self, test: Node) -> bool:
        """Whether it leads to the failing line and reads none of its variables, as `loss < best` may."""
        branch, variable = self._program.parent[test], self._program.scopes.variable
        if not (isinstance(branch, cst.If) and branch in self._events.open):
            return False
        failing = self._program.statement_of(self._trace.failing.node)
        tested, used = (
            {variable.get(name) for name in find(node, cst.Name)} - {None} for node in (test, failing)
        )
        return tested.isdisjoint(used)

    def _run_of(self, test: Node, step: Step) -> Step:
        times = self._events.times(test) if step.frame == _NOWHERE else ()
        return self._trace.seen(times[-1]) if times else self._trace.at(test, step)

    def _is_computed(self, test: Step) -> bool:
        trace, found = self._trace, [test]
        varies = len(set(map(self._events.value, self._events.times(test.node)[-_MAX_STEPS:]))) > 1
        for step in found:
            if self._computes(step, varies=varies):
                return True
            cls = step.value.cls if isinstance(step.value, Object) else None
            is_an_end = isinstance(step.value, Tensor) or (cls and (cls.role or cls.module == "__main__"))
            if len(found) < _MAX_STEPS and not is_an_end:
                parts = [] if calls_own_code(trace, step) else trace.parts(step)
                nearer = (trace.previous(step), *parts, *self.spreads(step))
                found += [each for each in nearer if each and each not in found]
        return False

    def _computes(self, step: Step, *, varies: bool) -> bool:
        """A library's result, a score and a tensor do; so does a size, name or flag if the test `varies`."""
        trace, node, origin = self._trace, step.node, self._program.mark(step.node).origin
        if origin and origin.record and origin.record.changed:
            return isinstance(getattr(origin.record.value, "value", None), float)
        if calls_own_code(trace, step):
            return False
        if is_an_operation(trace, step):
            of_names = any(isinstance(getattr(part.value, "value", 0), str) for part in trace.parts(step))
            return isinstance(node, cst.Call) or isinstance(step.value, Tensor) or (varies and of_names)
        if any(isinstance(part.value, Tensor) for part in given_to(trace, step, with_results=False)):
            return isinstance(node, cst.Attribute | cst.Call) and (varies or last_name(node) not in SIZES)
        is_a_flag = isinstance(step.value, Atom) and isinstance(step.value.value, bool | None)
        return varies and is_a_flag and isinstance(node, cst.Attribute) and node.attr.value in self._writes

    def _places(self, read: Step) -> Iterator[object]:
        node = read.node
        if not (self._program.scopes.path(node) or is_written_to(self._program, node)):
            yield self._place(node)
        if read.value == Atom(None):
            yield ("unset", self._place(node))
        if self._fault is FaultProperty.GRADIENT and not is_model_part(read.value):
            yield from ["requires_grad"] if is_learnt(self._trace, read) else ()
        for key in _keys(node):
            value = self._trace.at(key, read).value
            yield ("key", value.value if isinstance(value, Atom) else getattr(key, "raw_value", None))

    def _place(self, node: Node | None) -> object:
        """An item goes by its container."""
        while isinstance(node, cst.Subscript):
            node = node.value
        if isinstance(node, cst.Attribute):
            return node.attr.value
        return node and self._program.scopes.variable.get(node)

    @cached_property
    def _writes(self) -> dict[object, list[Node]]:
        found = defaultdict[object, list[Node]](list)
        for place, write in (*self._stores(), *self._changes()):
            if place and self._program.mark(write).line:
                found[place].append(write)
        return dict(found)

    def _stores(self) -> Iterator[tuple[object, Node]]:
        """A field's first value, which its constructor gives it, is none."""
        program = self._program
        yield from ((self._place(update.target), update) for update in program.find(cst.AugAssign))
        for each in program.find(cst.AssignTarget):  # these matter only to a variable that holds None
            if isinstance(each.target, cst.Name):
                yield ("unset", self._place(each.target)), program.parent[each]
        for target in (*program.find(cst.Attribute), *program.find(cst.Subscript)):
            if is_target(program, target) and not _is_a_first_value(program, target):
                texts = (key.raw_value for key in _keys(target) if isinstance(key, cst.SimpleString))
                for place in (self._place(target), *(("key", text) for text in texts)):
                    yield place, program.statement_of(target)

    def _changes(self) -> Iterator[tuple[object, Node]]:
        for call in self._program.find(cst.Call):
            name, path, given = last_name(call), self._program.scopes.path(call.func), positional(call)
            callees = map(self._events.value, self._events.times(call.func)[:1])
            if any(getattr(callee, "module", "") == "__main__" for callee in callees):
                continue
            if name in _CHANGES_ITEMS and not path:
                yield self._place(receiver(call)), call
            elif name in SETTERS:
                yield SETTERS[name], call
            elif name == "register_buffer" and given:
                yield getattr(given[0], "raw_value", None), call
            elif path == "torch.save" and given:
                yield self._place(given[-1]), call


def _is_a_first_value(program: Program, target: Node) -> bool:
    home = program.enclosing(target, cst.FunctionDef)
    return isinstance(target, cst.Attribute) and home is not None and home.name.value == "__init__"


def _keys(node: Node) -> list[Node]:
    """What it looks up, if it is a subscript or a dict's `get` or `pop`."""
    if isinstance(node, cst.Call) and last_name(node) in ("get", "pop"):
        return [*positional(node)[:1]]
    part = node.slice[0].slice if isinstance(node, cst.Subscript) else None
    return [part.value] if isinstance(part, cst.Index) else []

"""One run, step by step, and for each value the step that made it.

A tensor or an object is followed by its identity, and any other value through the variables, fields,
parameters and results that handed it on.
"""

import bisect
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from ..model import Atom, Container, Object, Value
from ..syntax.prune import is_target
from ..syntax.tree import Comprehension, Node, last_name, operands
from .events import Events


@dataclass(eq=False)
class Step:
    """One evaluation of a node. An assignment is a step too, and so is each name that it unpacks."""

    node: Node
    time: int
    frame: int
    value: Value | None = None
    is_seen: bool = False  # by a probe, at this very time


class Steps:
    """The steps of a failing run."""

    def __init__(self, events: Events) -> None:
        self.events, self.program = events, events.program
        self._steps: dict[tuple[Node, int], Step] = {}
        self.sources: dict[Step, Step] = {}  # of every step that was asked about
        self._readers: dict[Step, Step] = {}
        self.stack = [self._step(node, events.end, frame) for node, frame in events.stack]
        self.failing = self.stack[-1]

    def at(self, node: Node, within: Step) -> Step:
        """The evaluation of a node that belongs to a step, or is the last before it in its frame."""
        time = self.events.latest(node, within.time, within.frame)
        if time is None or (node in self.events.open and within.time == self.events.end):
            return self._step(node, within.time, within.frame)
        return self.seen(time)

    def seen(self, time: int) -> Step:
        """The step that a probe saw at this time."""
        step = self._step(self.events.node(time), time, self.events.frame(time))
        step.value, step.is_seen = step.value or self.events.value(time), True
        return step

    def source(self, step: Step) -> Step:
        """The step that made the value which this one only hands on."""
        chain = []
        while step not in self.sources and step not in chain:
            chain.append(step)
            step = self._handed_on(step) or step
        source = self.sources.get(step, step)
        source.value = source.value or next((each.value for each in chain if each.value), None)
        if reader := next((each for each in reversed(chain) if each.is_seen and each is not source), None):
            self._readers.setdefault(source, reader)
        self.sources |= dict.fromkeys(chain, source)
        return source

    def items(self, step: Step) -> list[Step]:
        """The items of a container that holds nothing but known tensors and objects."""
        return [self.seen(time) for time in self.events.items(step.time)] if step.is_seen else []

    def reader(self, step: Step) -> Step | None:
        """The first step that was found to hand on its value."""
        return self._readers.get(step)

    def loop_of(self, step: Step) -> cst.For | cst.CompFor | None:
        """The loop whose variable it is."""
        variable = self.program.scopes.variable.get(step.node)
        writes = variable.writes if variable else []
        for write in [step.node] if step.node in writes else writes[:1]:
            outer = (
                node
                for node in self.program.ancestors(write)
                if not isinstance(node, cst.Element | cst.Tuple)
            )
            if isinstance(loop := next(outer), cst.For | cst.CompFor):
                return loop
        return None

    def caller(self, frame: int) -> Step | None:
        """The step during which a function was entered."""
        if (time := self.events.resumed(frame)) is not None:
            return self.seen(time)
        return next((step for step in reversed(self.stack) if step.frame == self.events.frame(frame)), None)

    def _step(self, node: Node, time: int, frame: int) -> Step:
        if (node, time) not in self._steps:
            self._steps[node, time] = Step(node, time, frame)
        return self._steps[node, time]

    def _handed_on(self, step: Step) -> Step | None:
        node, events = step.node, self.events
        first = events.first(step.time) if step.is_seen else None
        if first is not None and (picked := self._picked_layer(step)):
            return picked
        if first is not None and (wrapped := events.wrapped.get(first, step.time + 1)) <= step.time:
            return self.seen(wrapped) if wrapped < step.time else None
        if first is not None and first < step.time:
            is_its_maker = events.called(step.time)[:1] == [first - 1] and isinstance(step.value, Object)
            return None if is_its_maker else self.seen(first)  # `__init__` sees it before the call returns
        if self.items(step) or self.program.scopes.path(node):
            return None
        if first is not None and isinstance(node, cst.Name | cst.Attribute) and (time := events.store(first)):
            return self._step(events.node(time), time, events.frame(time))
        is_made_here = first is not None and not isinstance(node, cst.Name | cst.Attribute)
        return None if is_made_here else self.previous(step, by_a_call=first is None)

    def previous(self, step: Step, *, by_a_call: bool = True) -> Step | None:
        """The step that handed it its value, going by the code: an assignment, an argument or a result."""
        node, events = step.node, self.events
        match node:
            case cst.Name() if (
                isinstance(param := self.program.parent[node], cst.Param) and param.name is node
            ):
                return self._argument(step, param)
            case cst.Name() if not is_target(self.program, node):
                return self._binding(step)
            case cst.Attribute() if not is_target(self.program, node) and (stored := self._field(step, node)):
                return stored
            case cst.IfExp() | cst.BooleanOperation() if step.is_seen:
                return self._chosen(step, node)
        is_own = by_a_call and step.is_seen and events.called(step.time)
        return self._result(events.called(step.time)[-1]) if is_own else None

    def _picked_layer(self, step: Step) -> Step | None:
        """A layer that was unpacked from a slice of others comes from that choice."""
        if not (isinstance(step.value, Object) and step.value.cls.is_layer and self._picks):
            return None
        node = step.node
        bound = self._field(step, node) if isinstance(node, cst.Attribute) else self._binding(step)
        return bound if bound and self.program.statement_of(bound.node) in self._picks else None

    @cached_property
    def _picks(self) -> set[Node]:
        return {
            statement
            for statement in self.program.find(cst.Assign)
            if isinstance(statement.value, cst.Subscript)
            and isinstance(statement.value.slice[0].slice, cst.Slice)
            if isinstance(statement.targets[0].target, cst.Tuple)
        }

    def _binding(self, step: Step) -> Step | None:
        variable, program = self.program.scopes.variable.get(step.node), self.program
        if variable is None:
            return None
        frame = step.frame if variable.scope.node is self.events.function(step.frame) else None
        written = (
            (time, write)
            for write in variable.writes
            for place in (write, program.statement_of(write))
            if place is write or isinstance(place, cst.Assign | cst.AugAssign | cst.AnnAssign)
            if not isinstance(variable.scope.node, Comprehension | cst.Lambda)
            if (time := self.events.latest(place, step.time, frame))
        )
        time, write = max(written, key=lambda pair: pair[0], default=(0, None))
        return (self._item_store(step, time) or self._assigned(write, time)) if write else None

    def _item_store(self, step: Step, since: int) -> Step | None:
        """The latest assignment to an item of the list or dict that a variable holds."""
        variable = self.program.scopes.variable
        stores = self.events.item_stores if isinstance(step.value, Container) else []
        for time, target in reversed(stores[: bisect.bisect_left(stores, step.time, key=lambda s: s[0])]):
            if time <= since:
                break
            if variable.get(target.value) is variable[step.node] and self.events.frame(time) == step.frame:
                return self._step(self.events.node(time), time, step.frame)
        return None

    def _field(self, step: Step, node: cst.Attribute) -> Step | None:
        owner = self.at(node.value, step)
        stores = self.events.fields(node.attr.value, self.events.first(owner.time)) if owner.is_seen else []
        earlier = stores[: bisect.bisect_left(stores, step.time, key=lambda store: store[0])]
        return self._assigned(earlier[-1][1], earlier[-1][0]) if earlier else None

    def _assigned(self, target: Node, time: int) -> Step:
        """What the event at this time gave the target."""
        statement, frame = self.events.node(time), self.events.frame(time)
        if statement is target:
            return self.seen(time)
        whole, holder = self._step(statement, time, frame), self.program.parent[target]
        if not isinstance(statement, cst.Assign | cst.AnnAssign) or statement.value is None:
            return whole
        value = self.at(statement.value, whole)
        if not isinstance(holder, cst.Element | cst.StarredElement):
            return value
        targets, packed = list[Node](operands(self.program.parent[holder])), self.source(value)
        is_flat = isinstance(self.program.parent[self.program.parent[holder]], cst.AssignTarget)
        if is_flat and isinstance(packed.node, cst.Tuple | cst.List) and target in targets:
            items = operands(packed.node)
            if len(items) == len(targets) and not any(
                isinstance(i, cst.StarredElement) for i in (*items, *targets)
            ):
                return self.at(items[targets.index(target)], packed)
        return self._step(target, time, frame)

    def _argument(self, step: Step, param: cst.Param) -> Step | None:
        function, caller = self.events.function(step.frame), self.caller(step.frame)
        if not (isinstance(function, cst.FunctionDef) and caller and isinstance(caller.node, cst.Call)):
            return None
        positional, args = [*function.params.posonly_params, *function.params.params], caller.node.args
        is_static = any(last_name(each.decorator) == "staticmethod" for each in function.decorators)
        if self.program.class_of(function) and not is_static:
            if positional[:1] == [param]:
                return caller if function.name.value == "__init__" else None
            positional = positional[1:]
        plain = [a for i, a in enumerate(args) if not any(b.star or b.keyword for b in args[: i + 1])]
        given = dict(zip(positional, plain, strict=False))
        argument = given.get(param) or next(
            (a for a in args if last_name(a.keyword) == param.name.value), None
        )
        if argument:
            found = self.at(argument.value, caller)
            return found if found.value in (None, step.value) else None
        has_default = param.default and not any(argument.star for argument in args)
        return self._step(param.default, step.time, step.frame) if has_default and param.default else None

    def _chosen(self, step: Step, node: cst.IfExp | cst.BooleanOperation) -> Step | None:
        test = self.at(node.test if isinstance(node, cst.IfExp) else node.left, step)
        if not isinstance(test.value, Atom):
            return None
        if isinstance(node, cst.IfExp):
            return self.at(node.body if test.value.value else node.orelse, step)
        return (
            test if bool(test.value.value) == isinstance(node.operator, cst.Or) else self.at(node.right, step)
        )

    def _result(self, frame: int) -> Step | None:
        """What a finished call returned, unless no probe saw any of that."""
        last = self.events.last(frame)
        statement = self.program.statement_of(self.events.node(last))
        if last != frame and isinstance(statement, cst.Return) and statement.value:
            return self.at(statement.value, Step(statement, last + 1, frame))
        return None

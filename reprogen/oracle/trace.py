"""What each step of a run depends on. A trace only proposes: a run has the last word."""

import math
from collections.abc import Iterator
from functools import cached_property

import libcst as cst

from ..knowledge.torch_api import BACKWARD
from ..model import Atom, Constant, Object, Tensor, Value, is_model_part, leaves
from ..syntax.calls import is_inherited
from ..syntax.prune import is_target
from ..syntax.tree import Comprehension, last_name, operands
from .events import Events
from .steps import Step, Steps


class Trace(Steps):
    """The steps of a failing run, with the flow of data between them."""

    def __init__(self, events: Events) -> None:
        super().__init__(events)
        self._needs: dict[Step, list[Step]] = {}

    def parts(self, step: Step) -> list[Step]:
        """The steps of its operands, as its code has them."""
        node, parent = step.node, self.program.parent[step.node]
        if self.program.scopes.path(node) or isinstance(node, cst.Lambda):
            return []
        if isinstance(node, Comprehension):
            return [self.at(node.for_in.iter, step)]
        if isinstance(node, cst.Raise):
            tests = (outer.test for outer in self.program.ancestors(node) if isinstance(outer, cst.If))
            return [self.at(test, step) for test in tests]
        if isinstance(node, cst.Assign | cst.AugAssign):
            return [self.at(part, step) for part in operands(node)]
        if loop := self.loop_of(step):
            is_a_count = isinstance(step.value, Atom) and last_name(loop.iter) != "tolist"
            return [] if is_a_count else [self.at(loop.iter, step)]
        if (
            step is not self.failing
            and is_target(self.program, node)
            and not isinstance(node, cst.Subscript)
            and not self._is_of_a_tensor(step)
        ):
            statement = self.program.statement_of(node)
            return [self.at(statement.value, step)] if isinstance(statement, cst.Assign) else []
        stored = [parent.value] if step is self.failing and isinstance(parent, cst.AugAssign) else []
        if step is self.failing and is_target(self.program, node):
            stored = operands(self.program.statement_of(node))[-1:]
        inner = [] if isinstance(node, cst.Tuple) and stored else operands(node)
        return [self.at(part, step) for part in (*inner, *stored) if part is not node]

    def needs(self, step: Step) -> list[Step]:
        """The sources of its operands, what was done to the objects among them, and callbacks' results."""
        if step not in self._needs:
            given = self.items(step) or self.parts(step)
            found = [self.source(part) for part in (*given, *self.callback_results(step))]
            found += [self.failing] if step in self.stack[-2:-1] and is_inherited(self.failing.node) else []
            found += [effect for part in given for effect in self.effects(part)]
            found += filter(None, [self._spoiler(step, found)])
            self._needs[step] = [each for each in dict.fromkeys(found) if each is not step]
        return self._needs[step]

    def inputs(self, step: Step, *, sizes_too: bool = False) -> list[Step]:
        """The nearest tensors that it was computed from; by default not those that only gave their sizes."""
        found, pending = [], list(self.needs(step))
        for each in pending:
            if isinstance(each.value, Tensor):
                found.append(each)
            elif isinstance(each.value, Object) and each.value.cls.is_layer:
                found += [given for given in self.needs(each) if isinstance(given.value, Tensor)]
            elif sizes_too or not _is_a_size(each.value):
                pending += [inner for inner in self.needs(each) if inner not in pending]
        return found

    def behind(self, *roots: Step) -> list[Step]:
        """These steps and all that they depend on, the nearest first."""
        found, known = list(roots), set(roots)
        for step in found:
            found += (new := [each for each in self.needs(step) if each not in known])
            known.update(new)
        return found

    @cached_property
    def slice(self) -> list[Step]:
        """All that the failure depends on, the nearest first."""
        outer = [step for step in self.stack[:-1] if last_name(step.node) in BACKWARD]
        outer += self.stack[-2:-1] if is_inherited(self.failing.node) else []
        return self.behind(self.failing, *outer, *filter(None, [self.gradients]))

    @cached_property
    def gradients(self) -> Step | None:
        """The last backward pass, if the failing call takes only weights or their optimizer."""
        if self.inputs(self.failing) or not any(
            is_model_part(step.value) for step in self.behind(self.failing)
        ):
            return None
        return None if last_name(self.failing.node) in BACKWARD else self._last_backward(self.events.end)

    @cached_property
    def updates(self) -> list[Step]:
        """The backward passes of the slice that gave a weight its NaN, the earliest first."""
        passes = (step for step in self.slice if step.time in self._backwards and step.is_seen)
        return sorted((step for step in passes if self.users(step)), key=lambda step: step.time)

    def _spoiler(self, step: Step, given: list[Step]) -> Step | None:
        """A NaN that no operand brought comes from a weight, and so from the backward pass before."""
        if not (self._backwards and isinstance(step.value, Tensor) and self._has_a_nan(step)):
            return None
        layers = [each for each in given if isinstance(each.value, Object) and each.value.cls.is_layer]
        is_of_weights = step.value.parameter or (layers and not self.events.called(step.time))
        tensors = (each for each in given if isinstance(each.value, Tensor))
        is_new = is_of_weights and not any(map(self._has_a_nan, tensors))
        return self._last_backward(step.time) if is_new else None

    def _has_a_nan(self, step: Step) -> bool:
        return any(map(math.isnan, self.range(step) or ()))

    def _last_backward(self, before: int) -> Step | None:
        times = [time for time in self._backwards if time < before]
        return self.seen(max(times)) if times else None

    @cached_property
    def _backwards(self) -> set[int]:
        calls = (call for call in self.program.find(cst.Call) if last_name(call) == "backward")
        return {time for call in calls for time in self.events.times(call)}

    def ahead(self, roots: set[Step]) -> set[Step]:
        """These steps, and those of the slice that depend on them."""
        found, known = list(roots), set(roots)
        for step in found:
            found += (new := [each for each in self.users(step) if each not in known])
            known.update(new)
        return known

    def users(self, step: Step) -> list[Step]:
        """The steps of the slice that need it."""
        return self._users.get(step, [])

    @cached_property
    def _users(self) -> dict[Step, list[Step]]:
        users: dict[Step, list[Step]] = {}
        for step in self.slice:
            for needed in self.needs(step):
                users.setdefault(needed, []).append(step)
        return users

    def effects(self, step: Step) -> list[Step]:
        """The calls of a library's methods that may have changed the object before this step."""
        first = self.events.first(step.time) if step.is_seen else None
        return [self.seen(time) for time in self.events.effects.get(first, ()) if time < step.time]

    def is_effect(self, step: Step) -> bool:
        """Whether it is one of those calls."""
        return step.is_seen and any(step.time in times for times in self.events.effects.values())

    def range(self, step: Step) -> tuple[float, float] | None:
        """The smallest and the largest element of a tensor."""
        seen = step if step.is_seen else self.reader(step)
        return self.events.range(seen.time) if seen else None

    def passed_on(self, step: Step) -> Step | None:
        """For a library's function that only wraps a call of the user's, the source of that one's result."""
        if not (isinstance(step.node, cst.Call) and step.is_seen and len(self.events.called(step.time)) == 1):
            return None
        if isinstance(self.at(step.node.func, step).value, Object):
            return None
        inner = next(map(self.source, self.callback_results(step)), step)
        looks = [(t.shape, t.dtype) for t in (step.value, inner.value) if isinstance(t, Tensor)]
        return inner if inner is not step and len(looks) == 2 and looks[0] == looks[1] else None

    def _is_of_a_tensor(self, step: Step) -> bool:
        return isinstance(step.node, cst.Attribute) and isinstance(
            self.at(step.node.value, step).value, Tensor
        )

    def callback_results(self, step: Step) -> Iterator[Step]:
        """A library's call may have run the user's code. Of each function, the latest result."""
        time = step.time
        if isinstance(step.value, Tensor) and isinstance(
            loop := self.loop_of(step), cst.For
        ):  # a loader ran it
            time = self.events.latest(loop.body, time, step.frame) or time
        called = self.events.called(time, step.frame) if step.is_seen or step in self.stack else []
        for frame in {self.events.function(frame): frame for frame in called}.values():
            if result := self._result(frame):
                yield result


def _is_a_size(value: Value | None) -> bool:
    parts = list(leaves(value))
    return bool(parts) and all(
        isinstance(part, Constant) or (isinstance(part, Atom) and type(part.value) is int) for part in parts
    )

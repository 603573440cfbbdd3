"""Look up what `child.tracer` noted, by the nodes of the program. A frame goes by the time of its entry."""

import bisect
from collections import defaultdict
from functools import cached_property
from typing import Any

import libcst as cst

from ..child.tracer import UNSEEN
from ..model import Atom, Container, Definition, Object, Tensor, Value, decoded
from ..syntax import build
from ..syntax.calls import is_inherited, receiver
from ..syntax.program import Program
from ..syntax.prune import is_target, is_written_to
from ..syntax.sites import nodes_by_site
from ..syntax.tree import Node, statements
from .trial import Trial

_RECEIPTS = ("Handle", "IncompatibleKeys")  # the results of calls that are made for their effect
# No probe would see the tensors between a `Sequential`'s layers.
_SEQUENTIAL = """
import torch as _torch
def _forward(self, x):
    for layer in self:
        x = layer(x)
    return x
_torch.nn.Sequential.forward = _forward
"""


def with_open_sequentials(program: Program) -> Program:
    """The program, with code of its own for the `forward` of a `Sequential`."""
    is_used = "Sequential" in program.code
    return program.with_first(statements(build.parse(_SEQUENTIAL))) if is_used else program


class Events:
    """The events of a trial that failed."""

    def __init__(self, trial: Trial, noted: dict[str, Any]) -> None:
        self.program, self.objects, self.open = trial.program, trial.objects, trial.open
        self._noted, self._decoded = noted, dict[int, Value]()
        self._sites, self._frames, self._values, self._firsts = noted["events"]
        self.end = len(self._sites)
        known = nodes_by_site(self.program, trial.spans)
        self._nodes: list[Node] = [known.get(tuple(key), self.program.tree) for key, _ in noted["sites"]] + [
            self.program.tree
        ]
        self._times: dict[Node, list[int]] = defaultdict(list)
        self._in_frame: dict[int, list[int]] = defaultdict(list)
        self._entries: dict[int, list[int]] = defaultdict(list)  # by the caller's frame
        entries = {site for site, (_, role) in enumerate(noted["sites"]) if role == "function"}
        for time, (site, frame) in enumerate(zip(self._sites, self._frames, strict=True)):
            self._times[self._nodes[site]].append(time)
            (self._entries if site in entries else self._in_frame)[frame].append(time)
        self.stack = self._open_frames(trial.stack)

    def node(self, time: int) -> Node:
        """The expression, parameter, loop variable, assignment or block of an event."""
        return self._nodes[int(self._sites[time])]

    def frame(self, time: int) -> int:
        """The frame of an event; for an entry, the caller's."""
        return int(self._frames[time])

    def value(self, time: int) -> Value:
        """What the probe saw."""
        if (index := self._values[time]) not in self._decoded:
            self._decoded[index] = decoded(self._noted["values"][index])
        return self._decoded[index]

    def first(self, time: int) -> int | None:
        """When the event's tensor or object was first seen."""
        return None if self._firsts[time] == UNSEEN else int(self._firsts[time])

    def reads(self, first: int) -> list[Node]:
        """The variables that held the tensor or object which was first seen at this time."""
        times = (time for time, each in enumerate(self._firsts[first:], first) if each == first)
        return [node for node in map(self.node, times) if isinstance(node, cst.Name)]

    def items(self, time: int) -> list[int]:
        """When the items of the event's container were first seen, if all were."""
        return list(self._noted["items"].get(str(time), ()))

    def range(self, time: int) -> tuple[float, float] | None:
        """The extremes of the event's tensor."""
        ends = self._noted["ranges"].get(str(self._firsts[time]))
        return (ends[0], ends[1]) if ends else None

    def modes(self, time: int) -> str:
        """The `with` items that held at this time."""
        changes = self._noted["modes"]
        return str(changes[bisect.bisect(changes, time, key=lambda change: change[0]) - 1][1])

    def function(self, frame: int) -> Node:
        """The frame's function, or the module."""
        return self.program.parent.get(self.node(frame), self.program.tree)

    def times(self, node: Node) -> list[int]:
        """When the node was seen."""
        return self._times.get(node, [])

    def latest(self, node: Node, before: int, frame: int | None) -> int | None:
        """The node's last event before a time, in one frame or in any."""
        times = self.times(node)
        for at in reversed(range(bisect.bisect_left(times, frame or 0), bisect.bisect_left(times, before))):
            if frame in (None, self._frames[times[at]]):
                return times[at]
        return None

    def last(self, frame: int) -> int:
        """The frame's last event."""
        return (self._in_frame[frame] or [frame])[-1]

    def resumed(self, frame: int) -> int | None:
        """The caller's next event, which is that of the call itself."""
        times = self._in_frame[self.frame(frame)]
        return next(iter(times[(at := bisect.bisect(times, frame)) : at + 1]), None)

    def called(self, time: int, frame: int | None = None) -> list[int]:
        """The frames that were entered between an event and the one before it in its frame."""
        frame = self.frame(time) if frame is None else frame
        times, entries = self._in_frame[frame], self._entries[frame]
        since = times[at - 1] if (at := bisect.bisect_left(times, time)) else 0
        return entries[bisect.bisect(entries, since) : bisect.bisect(entries, time)]

    def fields(self, name: str, owner: int | None) -> list[tuple[int, Node]]:
        """When an object's field was assigned, and through which target."""
        return self._stores.get((name, owner), []) if owner else []

    def store(self, first: int) -> int | None:
        """The assignment to a part that turned an earlier tensor into the one first seen at this time."""
        stores = self.fields("[]", self._noted["before"].get(str(first)))
        return next((time for time, _ in reversed(stores) if time < first), None)

    @cached_property
    def item_stores(self) -> list[tuple[int, cst.Subscript]]:
        """When an item was assigned, and through which target."""
        program = self.program
        targets = (target for target in program.find(cst.Subscript) if is_target(program, target))
        stores = ((time, target) for target in targets for time in self.times(program.statement_of(target)))
        return sorted(stores, key=lambda store: store[0])

    @cached_property
    def _stores(self) -> dict[tuple[str, int | None], list[tuple[int, Node]]]:
        found, program = defaultdict(list), self.program
        targets: list[cst.Attribute | cst.Subscript] = [
            *program.find(cst.Attribute),
            *program.find(cst.Subscript),
        ]
        for target in targets:
            if is_written_to(program, target):
                name = target.attr.value if isinstance(target, cst.Attribute) else "[]"
                for time in self.times(program.statement_of(target)):
                    if owner := self.latest(target.value, time, self.frame(time)):
                        key = "[]" if isinstance(self.value(owner), Tensor) else name  # as with `x.data = y`
                        found[key, self.first(owner)].append((time, target))
        return {key: sorted(stores, key=lambda store: store[0]) for key, stores in found.items()}

    @cached_property
    def effects(self) -> dict[int | None, list[int]]:
        """By object, the calls of its library's methods that gave nothing, or were made for their effect."""
        found = defaultdict(list)
        for call in self.program.find(cst.Call):
            for time in self.times(call) if (holder := receiver(call)) else ():
                owner = self.latest(holder or call, time, self.frame(time))
                if not (owner and isinstance(self.value(owner), Object)) or self.called(time):
                    continue
                callee, result = (
                    self.value(self.latest(call.func, time, self.frame(time)) or owner),
                    self.value(time),
                )
                is_a_receipt = isinstance(result, Object | Container) and result.cls.name.endswith(_RECEIPTS)
                if (
                    isinstance(callee, Definition)
                    and callee.module != "__main__"
                    and (result == Atom(None) or is_a_receipt or self.first(time) == self.first(owner))
                ):
                    found[self.first(owner)].append(time)
        return dict(found)

    @cached_property
    def wrapped(self) -> dict[int | None, int]:
        """By tensor, when a call returned it that cannot be looked into, although it ran the user's code.

        `checkpoint` is one, and so is a method that hands over to a library's base class.
        """
        calls = self.program.find(cst.Call)
        times = {time for call in calls if self.program.scopes.path(call.func) for time in self.times(call)}
        inherited = (time for call in calls if is_inherited(call) for time in self.times(call))
        times |= {self.resumed(self.frame(time)) or 0 for time in inherited if not self.called(time)}
        found: dict[int | None, int] = {}
        for time in sorted(times - {0}):
            first, frames = self.first(time), self.called(time)
            if first and frames and frames[0] < first < time and isinstance(self.value(time), Tensor):
                found.setdefault(first, time)
        return found

    def _open_frames(self, stack: list[Node]) -> list[tuple[Node, int]]:
        """The failing stack's nodes, each with its frame. Empty if it failed in another process."""
        found: list[tuple[Node, int]] = []
        frame = 0
        for node in stack:
            function = self.program.enclosing(node, cst.FunctionDef) or self.program.tree
            entered = [time for time in self.called(self.end, frame) if self.function(time) is function]
            is_inner = any(isinstance(outer, cst.Lambda) for outer in self.program.ancestors(node))
            if not (entered or is_inner or function is self.function(frame)):
                return []
            found.append((node, frame := entered[-1] if entered else frame))
        return found

"""Give straight code its shape: names, `with` blocks, and the class and function that hold the cause."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import libcst as cst

from ...model import Definition, Object, Tensor, Value, is_model_part, tensors
from ...syntax import build
from ...syntax.names import own_name
from ...syntax.tree import Changes, Statement, block, find, last_name
from .lines import Line
from .routes import Route
from .writer import Writer

_MODULE = Definition("class", "torch.nn", "Module")
_FEW = 4  # lines, which need no class around them


def outlined(lines: list[Line], route: Route, writer: Writer) -> list[Statement]:
    """The top-level statements."""
    _reuse_names(lines, writer)
    for frame in _frames(lines, route, writer):
        function, caller = writer.trace.events.function(frame), writer.trace.caller(frame)
        assert isinstance(function, cst.FunctionDef) and caller
        given = _arguments(frame, writer)
        cls = writer.program.class_of(function)
        is_a_layer = bool(cls and given) and isinstance(given[0], Object) and given[0].cls.is_layer
        inside = [line for line in lines if frame < line.step.time <= caller.time and not line.is_given]
        if inside and not (cls and function.decorators) and (is_a_layer or any(map(tensors, given))):
            return _Outline(lines, inside, writer, function).statements(
                cls, is_a_layer, writer.trace.events.modes(frame)
            )
    return _in_their_modes(lines, writer, "")


def _frames(lines: list[Line], route: Route, writer: Writer) -> Iterator[int]:
    """The call that holds the cause; or else the failing layer that most of the way is in."""
    trace, events = writer.trace, writer.trace.events

    def computes(frame: int) -> bool:
        function = events.function(frame)
        is_own = isinstance(function, cst.FunctionDef) and bool(writer.program.mark(function).line)
        return (
            is_own and last_name(getattr(function, "name", None)) != "__init__" and bool(trace.caller(frame))
        )

    if computes(route.start.frame) and not writer.program.mark(route.start.node).origin:
        yield route.start.frame
    layers = [
        step.frame
        for step in reversed(trace.stack)
        if computes(step.frame) and is_model_part(next(iter(_arguments(step.frame, writer)), None))
    ]
    lengths = {frame: sum(line.step.time > frame and not line.is_given for line in lines) for frame in layers}
    home = writer.program.enclosing(route.start.node, cst.ClassDef)
    for frame in layers:
        few = 1 if writer.program.class_of(events.function(frame)) is home else _FEW
        if few < lengths[frame] == max(lengths.values()):
            yield frame


def _arguments(frame: int, writer: Writer) -> list[Value]:
    events = writer.trace.events
    params = find(getattr(events.function(frame), "params", cst.Parameters()), cst.Param)
    return [events.value(time) for param in params if (time := events.latest(param.name, events.end, frame))]


class _Outline:
    def __init__(
        self, lines: list[Line], inside: list[Line], writer: Writer, function: cst.FunctionDef
    ) -> None:
        self._lines, self._inside, self._writer, self._name = lines, inside, writer, function.name.value

    def statements(self, cls: cst.ClassDef | None, is_a_layer: bool, modes: str) -> list[Statement]:
        lines, inside, names = self._lines, self._inside, self._writer.names
        built = self._built() if is_a_layer else []
        if not (inside or built):
            return _in_their_modes(lines, self._writer, "")
        fields = [name for line in built for name in line.written]
        instance = (
            names.new(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", own_name(cls.name.value)).lower()) if cls else ""
        )
        for line in lines:
            owner = "self" if line in built or line in inside else instance
            _rename(
                line,
                {name: f"{owner}.{own_name(name)}{_count(name, fields)}" for name in fields},
                self._writer,
            )
        members: list[Statement] = []
        calls: dict[Line, Line] = {}
        name = names.new(cls.name.value if cls else self._name)
        if built:
            start = [build.statement("super().__init__()"), *(line.statement for line in built)]
            members.append(_function("__init__", ["self", *_free(built)], start))
        making = build.statement(f"{instance} = {name}({', '.join(_free(built))})") if cls else None
        if inside:
            method, call = self._method(name if not cls else self._name, instance, is_a_layer, modes)
            members.append(method)
            calls[inside[-1]] = replace(inside[-1], statement=call, modes=modes)
        rest = [calls.get(line, line) for line in lines if line in calls or line not in (*built, *inside)]
        if making:
            at = next(i for i, line in enumerate(rest) if instance in line.read)
            rest.insert(
                min(at, sum(line.is_given for line in rest)),
                replace(rest[at], statement=making, is_given=True, modes=""),
            )
            header = build.statement(
                f"class {name}{f'({self._writer.givens.synthesiser.reference(_MODULE)})' if is_a_layer else ''}: pass"
            )
            members = [header.with_changes(body=block(members))]
        return [*members, *_in_their_modes(rest, self._writer, "")]

    def _built(self) -> list[Line]:
        """The layers and weights that the method uses, and what is done to them."""
        used = {name for line in self._inside for name in (*line.read, *line.written)}
        parts = [line for line in self._lines if _is_a_part(line) and not used.isdisjoint(line.written)]
        names = {name for line in parts for name in line.written}
        effects = [
            line for line in self._lines if line.is_given and not line.written and names & set(line.read)
        ]
        return [line for line in self._lines if line in parts or line in effects]

    def _method(self, name: str, instance: str, is_a_layer: bool, modes: str) -> tuple[Statement, Statement]:
        inside, lines = self._inside, self._lines
        params = [each for each in _free(inside) if each != "self"]
        made = {each for line in inside for each in line.written}
        results = ", ".join(each for each in _free(lines[lines.index(inside[-1]) + 1 :]) if each in made)
        last = inside[-1].statement
        if results:
            ending = [build.statement(f"return {results}")]
        elif isinstance(last, cst.Expr):
            inside[-1].statement, ending = cst.Return(last.value), []
        else:
            ending = []
        body = [*_in_their_modes(inside, self._writer, modes), *ending]
        callee = (
            name if not instance else instance if is_a_layer and name == "forward" else f"{instance}.{name}"
        )
        call = f"{callee}({', '.join(params)})"
        return _function(name, ["self", *params] if instance else params, body), build.statement(
            f"{results} = {call}" if results else call
        )


def _count(name: str, fields: list[str]) -> str:
    alike = [each for each in fields if own_name(each) == own_name(name)]
    return str(alike.index(name) + 1) if len(alike) > 1 else ""


def _is_a_part(line: Line) -> bool:
    value = line.step.value
    is_made_once = isinstance(value, Object) or (isinstance(value, Tensor) and value.parameter)
    is_early = line.is_given or not line.read
    return is_made_once and is_early and is_model_part(value) and isinstance(line.statement, cst.Assign)


def _function(name: str, params: list[str], body: list[Statement]) -> Statement:
    return build.statement(f"def {name}({', '.join(params)}): pass").with_changes(body=block(body))


def _in_their_modes(lines: Iterable[Line], writer: Writer, around: str) -> list[Statement]:
    found: list[Statement] = []
    for items, group in itertools.groupby(lines, lambda line: line.modes):
        body = [line.statement for line in group]
        if items in (around, ""):
            found += body
            continue
        found.append(
            writer.program.marks.generated(build.statement(f"with {items}: pass")).with_changes(
                body=block(body)
            )
        )
        users = [
            call
            for call in writer.program.find(cst.Call)
            if last_name(call) == "autocast" and writer.trace.events.times(call)
        ]
        for ours, theirs in zip(
            (call for call in find(found[-1], cst.Call) if last_name(call) == "autocast"),
            reversed(users),
            strict=False,
        ):
            writer.program.marks.carry(theirs, ours)
    return found


def _reuse_names(lines: list[Line], writer: Writer) -> None:
    """Two tensors that had one name in the source share it again, once the first is no longer read."""
    last_read = {name: at for at, line in enumerate(lines) for name in line.read}
    holders: dict[str, str] = {}  # for each name that stays, the variable that has it now
    names: dict[str, str] = {}
    for at, line in enumerate(lines):
        for name in (
            line.written if not (_is_a_part(line) or (line.is_given and not tensors(line.step.value))) else ()
        ):
            free = (
                n
                for n, holder in holders.items()
                if own_name(n) == own_name(name) and last_read.get(holder, 0) <= at
            )
            names[name] = name if line.is_given else next(free, name)
            holders[names[name]] = name
    for line in lines:
        _rename(line, names, writer)


def _rename(line: Line, names: Mapping[str, str], writer: Writer) -> None:
    changes: Changes = {
        node: build.expression(names[node.value])
        for node in find(line.statement, cst.Name)
        if names.get(node.value, node.value) != node.value
    }
    line.statement = writer.program.edit_node(line.statement, changes)


def _free(lines: list[Line]) -> list[str]:
    """The variables that these lines read before they write them."""
    found: dict[str, None] = {}
    written: set[str] = set()
    for line in lines:
        found |= dict.fromkeys(name for name in line.read if name not in written)
        written.update(line.written)
    return list(found)

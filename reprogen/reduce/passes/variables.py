"""Remove the variables that only pass a value along."""

import itertools
from collections.abc import Iterator
from typing import Any

import libcst as cst

from ...model import Container
from ...syntax import build
from ...syntax.names import is_free, is_numbered, own_name, renamed
from ...syntax.scopes import Variable
from ...syntax.tree import Changes, Expression, Node, Proposal, dotted, find, statements, value_of
from ..subject import Subject


def merge_aliases(subject: Subject) -> Iterator[Proposal]:
    """Drop `a = b`, and give both the better name. Likewise for `x` and a working name of `x`."""
    program, variable_of = subject.program, subject.program.scopes.variable
    for statement in program.find(cst.Assign):
        match statement:
            case cst.Assign([cst.AssignTarget(cst.Name() as target)], cst.Name() as source) if (
                source in variable_of
            ):
                yield _merged(subject, target, source) | {statement: None}
            case cst.Assign([cst.AssignTarget(cst.Tuple(targets))], cst.Tuple(sources)):
                changes: Changes = {}
                rest = []
                for name, value in ((a.value, b.value) for a, b in zip(targets, sources, strict=False)):
                    if name in variable_of and value in variable_of:
                        changes |= _merged(subject, name, value)
                    else:
                        rest.append(build.assignment(name, value, program.marks.carry))
                if changes and not find(statement, cst.StarredElement):
                    yield changes | {statement: rest}
            case cst.Assign(
                [cst.AssignTarget(cst.Name() as target)], cst.Attribute() | cst.Subscript() as source
            ):
                variable = variable_of[target]
                if len(variable.writes) == len(variable.reads) == 1 and not subject.tensor(source):
                    yield {variable.reads[0]: source, statement: None}
    for variable in program.scopes.variables():
        twin = variable.scope.variables.get(own_name(variable.name))
        if (
            twin
            and twin is not variable
            and not (_is_an_input(subject, twin) and _is_an_input(subject, variable))
        ):
            yield renamed(program, variable, own_name(variable.name))


def _merged(subject: Subject, target: Node, source: Node) -> Changes:
    new, old = (subject.program.scopes.variable[name] for name in (target, source))
    is_filler = _is_a_working_name(old) or _is_an_input(subject, old)
    takes_over = new.scope is old.scope and not _is_parameter(subject, old) and is_filler
    is_better = not _is_a_working_name(new) or is_numbered(old.name)
    loser, winner = (old, new) if takes_over and is_better else (new, old)
    return renamed(subject.program, loser, winner.name)


def unpack_containers(subject: Subject) -> Iterator[Proposal]:
    """Drop `batch = {"x": x}` if it is only ever read as `batch["x"]`."""
    program = subject.program
    for statement in program.find(cst.Assign):
        target = statement.targets[0].target
        items = _items(subject, statement.value)
        if items and isinstance(target, cst.Name) and len(program.scopes.variable[target].writes) == 1:
            changes: Changes = {}
            for read in program.scopes.variable[target].reads:
                changes |= _projection(subject, read, items)
            yield changes
            yield _only_item(subject, statement, target, items)
            reads = program.scopes.variable[target].reads
            if len(reads) == 1 and isinstance(program.parent[reads[0]], cst.Assign):
                yield {reads[0]: statement.value, statement: None}
        elif items and isinstance(target, cst.Tuple) and len(target.elements) == len(items):
            pairs = zip(target.elements, items.values(), strict=True)
            yield {
                statement: [build.assignment(part.value, item, program.marks.carry) for part, item in pairs]
            }
    for node in subject.expressions:
        if not isinstance(program.parent[node], cst.Assign) and (items := _items(subject, node)):
            yield _projection(subject, node, items)


def _only_item(
    subject: Subject, statement: cst.Assign, name: cst.Name, items: dict[str | int, Expression]
) -> Changes:
    """The variable holds the one item that is read, which stays one object however often that is."""
    uses = [subject.program.parent[read] for read in subject.program.scopes.variable[name].reads]
    keys = {_key(use) for use in uses}
    if len(uses) < 2 or len(keys) > 1 or (key := keys.pop()) not in items:
        return {}
    return {statement.value: items[key]} | {use: cst.Name(name.value) for use in uses}


def _key(use: Node) -> Any:
    """The field or constant index that an expression reads."""
    match use:
        case cst.Attribute(attr=cst.Name(name)):
            return name
        case cst.Subscript(
            slice=[cst.SubscriptElement(cst.Index(cst.SimpleString() | cst.Integer() as index))]
        ):
            return value_of(index)
    return None


def merge_temporaries(subject: Subject) -> Iterator[Proposal]:
    """Merge `x = f(y)` into `return x`, or into the next statement if `x` is a working name."""
    program = subject.program
    for block in (program.tree, *program.find(cst.IndentedBlock)):
        body = statements(block)
        for statement, following in itertools.pairwise(body):
            match statement, following:
                case cst.Assign([cst.AssignTarget(cst.Tuple() as target)], value), cst.Return(
                    cst.Tuple() as result
                ):
                    if [dotted(e.value) for e in target.elements] == [
                        dotted(e.value) for e in result.elements
                    ]:
                        yield {result: value, statement: None}
                case cst.Assign([cst.AssignTarget(cst.Name() as target)], value), _:
                    variable = program.scopes.variable[target]
                    reads = [read for read in find(following, cst.Name) if read in variable.reads]
                    is_returned = isinstance(following, cst.Return) and [following.value] == reads
                    is_filler = _is_a_working_name(variable) and reads == variable.reads and len(reads) == 1
                    if (is_returned or is_filler) and not program.mark(value).stands_for:
                        yield {reads[0]: value, statement: None}


def _is_a_working_name(variable: Variable) -> bool:
    return own_name(variable.name) != variable.name


def _is_an_input(subject: Subject, variable: Variable) -> bool:
    program = subject.program
    values = [getattr(program.statement_of(write), "value", None) for write in variable.writes]
    return all(value is not None and program.mark(value).stands_for for value in values)


def _is_parameter(subject: Subject, variable: Variable) -> bool:
    return any(isinstance(subject.program.parent[write], cst.Param) for write in variable.writes)


def _items(subject: Subject, node: Expression) -> dict[str | int, Expression]:
    """The parts of a container that is written out, by key, field or position."""
    value = subject.value(node)
    match node:
        case cst.Tuple(elements) | cst.List(elements) if all(type(e) is cst.Element for e in elements):
            return dict(enumerate(element.value for element in elements))
        case cst.Dict(entries) if all(isinstance(getattr(e, "key", None), cst.SimpleString) for e in entries):
            return {entry.key.raw_value: entry.value for entry in entries}  # type: ignore[attr-defined]
        case cst.Call(args=given) if isinstance(value, Container) and value.keys:
            if subject.value(node.func) == value.cls or dotted(node.func).endswith(value.cls.name):
                keys = [
                    dotted(a.keyword) or str(key.value) for a, key in zip(given, value.keys, strict=False)
                ]
                return {key: a.value for key, a in zip(keys, given, strict=False) if not a.star}
    return {}


def _projection(subject: Subject, read: Node, items: dict[str | int, Expression]) -> Changes:
    program = subject.program
    parent = program.parent[read]
    match parent:
        case cst.Arg(star="*"):
            return {parent: [cst.Arg(program.copy(item)) for item in items.values()]}
        case cst.Arg(star="**") if all(str(key).isidentifier() for key in items):
            return {parent: [cst.Arg(program.copy(item), cst.Name(str(key))) for key, item in items.items()]}
        case cst.Assign([cst.AssignTarget(cst.Tuple(parts))]) if len(parts) == len(items):
            pairs = zip(parts, items.values(), strict=True)
            return {
                parent: [
                    build.assignment(p.value, program.copy(item), program.marks.carry) for p, item in pairs
                ]
            }
    return {parent: program.copy(items[key])} if (key := _key(parent)) in items else {}


def name_inputs(subject: Subject) -> Iterator[Proposal]:
    """Name a part of a batch after the parameter that it is passed to."""
    program = subject.program
    for site in (site for sites in subject.calls.values() for site in sites):
        for param, argument in (site.arguments() or {}).items():
            variable, name = program.scopes.variable.get(argument.value), own_name(param.name.value)
            if variable is None or not (is_numbered(variable.name) and _is_an_input(subject, variable)):
                continue
            if is_free(program.scopes, variable, name):
                yield renamed(program, variable, name)

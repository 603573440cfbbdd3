"""Flatten `main`, training functions and trainer classes into straight code."""

import re
from collections.abc import Iterator

import libcst as cst

from ...model import Object
from ...syntax import build
from ...syntax.names import is_numbered, renamed
from ...syntax.prune import is_target
from ...syntax.tree import (
    Changes,
    Comprehension,
    Expression,
    Node,
    Proposal,
    Statement,
    dotted,
    find,
    last_name,
    method,
    statements,
    walk,
)
from ..facts import CallSite
from ..subject import Subject

_MAX_LOOSE_LAYERS = 3  # a module with more reads better as a class


def inline_functions(subject: Subject) -> Iterator[Proposal]:
    """Inline a function that is called once or twice, or a one-line one wherever it is called."""
    program = subject.program
    for function, sites in subject.calls.items():
        body = statements(function.body)
        if (
            _is_special(function)
            or _is_worth_a_name(subject, function)
            or (body and not _may_leave_its_class(subject, sites))
        ):
            continue
        if not body:
            yield {function: None} | {site.call: cst.Name("None") for site in sites}
        is_plain = not any(find(site.call.func, cst.Call) for site in sites)
        # A part of a batch is to take its parameter's name, which only an assignment passes on.
        is_plain &= not any(is_numbered(dotted(a.value)) for site in sites for a in site.call.args)
        if len(body) == 1 and isinstance(body[0], cst.Return) and body[0].value and is_plain:
            results = {site.call: substituted(subject, site, body[0].value) for site in sites}
            if all(results.values()):
                yield {function: None, **results}
        hoisted = [_hoisted(subject, site) for site in sites[:2]]
        if len({program.statement_of(site.call) for site in sites}) == len(sites) <= 2 and all(hoisted):
            yield {function: None} | {old: new for each in hoisted for old, new in (each or {}).items()}


def inline_properties(subject: Subject) -> Iterator[Proposal]:
    """Inline a property that has one line."""
    program = subject.program
    for function in program.find(cst.FunctionDef):
        match [dotted(decorator.decorator) for decorator in function.decorators], statements(function.body):
            case ["property"], [cst.Return(cst.BaseExpression() as result)]:
                selves = program.scopes.variable[function.params.params[0].name].reads
                changes: Changes = {function: None}
                for use in (a for a in program.find(cst.Attribute) if a.attr.value == function.name.value):
                    owners = {read: program.copy(use.value) for read in selves}
                    changes[use] = program.copy(program.edit_node(cst.Expr(result), owners).value)
                yield changes


def simplify_calls(subject: Subject) -> Iterator[Proposal]:
    """Write `getattr(a, "b")`, and calls of a `partial`, a lambda or a closure, the plain way."""
    program = subject.program
    for call in program.find(cst.Call):
        match call.func, call.args:
            case cst.Name("getattr"), [owner, cst.Arg(cst.SimpleString() as name)] if (
                name.raw_value.isidentifier()
            ):
                yield {call: build.expression(f"it.{name.raw_value}", program.marks.carry, it=owner.value)}
            case cst.Lambda(params, body), given if len(given) == len(params.params):
                changes: Changes = {
                    read: program.copy(argument.value)
                    for param, argument in zip(params.params, given, strict=True)
                    for read in program.scopes.variable[param.name].reads
                }
                yield {call: program.edit_node(cst.Expr(body), changes).value}
            case _, [cst.Arg(cst.Name() as closure)] if (
                subject.definition(subject.value(closure)) in subject.open
            ):
                yield {call: cst.Call(closure)}  # as in `optimizer.step(closure)`
            case function, given:
                wrapped = subject.resolved(function)
                if isinstance(wrapped, cst.Call) and last_name(wrapped.func) == "partial":
                    first, *fixed = map(program.copy, wrapped.args)
                    arguments = sorted([*fixed, *given], key=lambda a: bool(a.keyword) or a.star == "**")
                    yield {call: build.call(first.value, arguments)}


def flatten_classes(subject: Subject) -> Iterator[Proposal]:
    """Turn the attributes of a class with one instance and no methods left into variables."""
    program = subject.program
    for cls in program.find(cst.ClassDef):
        init = method(cls, "__init__")
        made = [call for call in program.find(cst.Call) if dotted(call.func) == cls.name.value]
        if statements(cls.body) not in ([], [init]) or len(made) != 1:
            continue
        statement = program.statement_of(made[0])
        if getattr(statement, "value", None) is not made[0]:
            continue
        lines = find(cls, cst.Expr)
        changes: Changes = {line: None for line in lines if last_name(line.value) == "__init__"}
        names: dict[str, str] = {}
        for attribute in program.find(cst.Attribute):
            if _is_instance(subject, attribute.value, cls):
                name = names.setdefault(attribute.attr.value, subject.names.new(attribute.attr.value))
                changes[attribute] = cst.Name(name)
        for registration in lines:
            match registration.value:
                case cst.Call(cst.Attribute(attr=cst.Name("register_buffer")), [key, tensor, *_]):
                    if name := names.get(getattr(key.value, "raw_value", ""), ""):
                        changes[registration] = build.assignment(name, tensor.value, program.marks.carry)
        body = body_at(subject, CallSite(made[0], init, bound=True), changes) if init else []
        if body is not None:
            yield changes | {statement: body, cls: None}


def _is_instance(subject: Subject, node: Node, cls: cst.ClassDef) -> bool:
    value = subject.value(node)
    return isinstance(value, Object) and subject.definition(value.cls) is cls


def _may_leave_its_class(subject: Subject, sites: list[CallSite]) -> bool:
    """A module's methods stay in it, unless it is a small one, beside the failure, that can go altogether."""
    program, function = subject.program, sites[0].function
    cls, name = program.class_of(function), function.name.value
    owner = subject.value(function.params.params[0].name) if cls and sites[0].bound else None
    if cls is None or not (isinstance(owner, Object) and owner.cls.is_layer):
        return not name.startswith("__") or name == "__call__"
    if function in subject.homes_of_cures:
        return False
    if name != "forward":
        is_inside = all(cls in program.ancestors(site.call) for site in sites)
        return (is_inside or not _holds_a_cure(subject, cls)) and not name.startswith("__")
    held = {a.attr.value for a in find(cls, cst.Attribute) if dotted(a.value) == "self"} - {"register_buffer"}
    is_trivial = not held and len(statements(function.body)) == 1
    is_large = len(held) > _MAX_LOOSE_LAYERS or len(statements(cls.body)) > 2
    if is_large or (
        cls in program.ancestors(subject.failing) and _holds_a_cure(subject, cls) and not is_trivial
    ):
        return False
    if is_trivial and all(isinstance(site.call.func, cst.Attribute) for site in sites):
        return True
    variable = program.scopes.variable.get(sites[0].call.func)
    uses = (
        (read for read in variable.reads if last_name(program.parent[read]) not in held) if variable else ()
    )
    only_called = set[Node](uses) == {site.call.func for site in sites}
    makers = (
        [getattr(program.statement_of(write), "value", None) for write in variable.writes] if variable else []
    )
    only_called = only_called and [last_name(maker) for maker in makers] == [cls.name.value]
    assigned = {a.attr.value for a in find(cls, cst.Attribute) if is_target(program, a)}
    registered = {text.raw_value for text in find(cls, cst.SimpleString)}
    return only_called and held <= assigned | registered


def _holds_a_cure(subject: Subject, cls: cst.ClassDef) -> bool:
    """The line to mend is best recognised in its class."""
    program = subject.program
    places = (node for cure in subject.cause.cures if not cure.is_symptom for node in cure.nodes(program))
    return any(cls in program.ancestors(node) for node in places)


def substituted(subject: Subject, site: CallSite, result: Expression) -> Expression | None:
    """An expression of the called function, with the call's arguments in place of its parameters."""
    given = _arguments(subject, site)
    if given is None:
        return None
    program = subject.program
    changes: Changes = {}
    for param, value in given.items():
        changes |= {read: program.copy(value) for read in program.scopes.variable[param.name].reads}
    holder = program.edit_node(cst.Expr(result), changes)
    return program.copy(holder.value)


def _arguments(subject: Subject, site: CallSite) -> dict[cst.Param, Expression] | None:
    given = site.arguments()
    if given is None:
        return None
    params = find(site.function.params, cst.Param)
    values = {
        param: given[param].value if param in given else param.default for param in params[site.implicit :]
    }
    if site.bound and site.function.name.value != "__init__":
        called = site.call.func
        is_method = isinstance(called, cst.Attribute) and not isinstance(subject.value(called), Object)
        values = {
            params[0]: called.value if is_method and isinstance(called, cst.Attribute) else called
        } | values
    return {param: value for param, value in values.items() if value} if all(values.values()) else None


def _is_special(function: cst.FunctionDef) -> bool:
    decorators = [dotted(decorator.decorator) for decorator in function.decorators]
    has_own_scope_rules = any(
        isinstance(node, cst.Yield | cst.Nonlocal | cst.Global) for node in walk(function)
    )
    return (
        has_own_scope_rules
        or decorators not in ([], ["staticmethod"], ["classmethod"])
        or "super" in map(dotted, find(function, cst.Name))
    )


def _is_worth_a_name(subject: Subject, function: cst.FunctionDef) -> bool:
    """One that fails or holds the cause, if it computes on given tensors and is no part of the set-up."""
    if (
        subject.program.enclosing(subject.failing, cst.FunctionDef) is not function
        and function not in subject.homes_of_cures
    ):
        return False
    params = find(function.params, cst.Param)
    takes_only_values = all(not isinstance(subject.value(param.name), Object) for param in params)
    takes_tensors = any(subject.tensor(param.name) for param in params)
    is_long = len(statements(function.body)) > 1
    return takes_tensors and takes_only_values and is_long and function.name.value != "main"


def _hoisted(subject: Subject, site: CallSite) -> Changes | None:
    """The function's body before the statement that calls it, and its result in the call's place."""
    program = subject.program
    statement = program.statement_of(site.call)
    for outer in program.ancestors(site.call):
        if outer is site.function or (outer is statement and isinstance(outer, cst.While)):
            return None
        if isinstance(outer, Comprehension | cst.Lambda) and statement in program.ancestors(outer):
            return None
    is_bare = isinstance(statement, cst.Expr) and statement.value is site.call
    returns = [
        r for r in find(site.function, cst.Return) if program.enclosing(r, cst.FunctionDef) is site.function
    ]
    if is_bare and all(r in subject.open or r is statements(site.function.body)[-1] for r in returns):
        body = body_at(subject, site, {r: r.value and cst.Expr(r.value) for r in returns})
        return None if body is None else {statement: body}
    body = body_at(subject, site, {})
    if body is not None and isinstance(statement, cst.Return) and statement.value is site.call:
        return {statement: body}
    if not body or len(returns) != 1 or not (isinstance(body[-1], cst.Return) and body[-1].value):
        return None
    return {statement: [*body[:-1], statement], site.call: body[-1].value}


def body_at(subject: Subject, site: CallSite, changes: Changes) -> list[Statement] | None:
    """A copy of the body with working names for its variables, after assignments to its parameters."""
    program, given = subject.program, _arguments(subject, site)
    if given is None:
        return None
    changes, bindings = dict(changes), []
    names = {}
    for variable in program.scopes.all[site.function].variables.values():
        names[variable] = subject.names.new(_name_outside(program.class_of(site.function), variable.name))
        changes = renamed(program, variable, names[variable]) | changes
    for param, value in given.items():
        variable = program.scopes.variable[param.name]
        is_simple = isinstance(value, cst.SimpleString) or (
            isinstance(value, cst.Name) and not is_numbered(value.value)
        )
        if len(variable.writes) == 1 and is_simple:
            changes |= {read: program.copy(value) for read in variable.reads}
        else:
            bindings.append(build.assignment(names[variable], program.copy(value), program.marks.carry))
    body: Node = program.copy(program.edit_node(site.function.body, changes))
    return [*bindings, *statements(body)]


def _name_outside(cls: cst.ClassDef | None, name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.name.value).lower() if cls and name == "self" else name

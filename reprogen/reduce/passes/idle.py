"""Drop the parameters, methods and fields that had no part in the run."""

from collections import defaultdict
from collections.abc import Iterator

import libcst as cst

from ...model import Atom, Container, Definition, Object
from ...syntax.program import Program
from ...syntax.prune import is_target
from ...syntax.tree import Changes, Node, Proposal, code_of, dotted, find, last_name, statements
from ..facts import CallSite, Facts
from .arguments import without_parameters


def drop_unread_parameters(facts: Facts) -> Iterator[Proposal]:
    """Drop the parameters that nothing reads, with their arguments, where all of those are known."""
    program = facts.program
    named = {argument.keyword.value for argument in program.find(cst.Arg) if argument.keyword}
    named |= {text.raw_value for text in program.find(cst.SimpleString)}
    for function in program.find(cst.FunctionDef):
        is_static = any(last_name(each.decorator) == "staticmethod" for each in function.decorators)
        params = find(function.params, cst.Param)[bool(program.class_of(function)) and not is_static :]
        unread = [param for param in params if not program.scopes.variable[param.name].reads]
        if not (unread and facts.entries(function)):
            continue
        if facts.knows_all_calls(function):
            sites = facts.calls[function]
            idle = [p for p in unread if not any(_may_be_spread(facts, site, p, named) for site in sites)]
        else:
            idle = _never_given(facts, function, unread, named)
        if idle:
            yield without_parameters(facts, function, idle)


def _may_be_spread(facts: Facts, site: CallSite, param: cst.Param, named: set[str]) -> bool:
    """Whether its argument may be a part of a `*` or a `**`, or it gathers arguments itself."""
    if param.star:
        return not _is_empty(facts, param.name)
    if param in (site.arguments(partly=True) or {}):
        return False
    for argument in site.call.args:
        value = facts.value(argument.value) if facts.is_constant(argument.value) else None
        keys = {key.value for key in value.keys or ()} if isinstance(value, Container) else named
        if argument.star == "*" and param not in site.function.params.kwonly_params:
            return True
        if argument.star == "**" and param.name.value in keys:
            return True
    return False


def _never_given(
    facts: Facts, function: cst.FunctionDef, unread: list[cst.Param], named: set[str]
) -> list[cst.Param]:
    """Those that no keyword names, and that no position is likely to have reached."""
    found = list(function.params.kwonly_params)
    for param in reversed(function.params.params):
        value = facts.value(param.name) if facts.is_constant(param.name) else None
        if param.default and isinstance(value, Atom) and code_of(param.default) == repr(value.value):
            found.append(param)
        elif not (param.default and param.name.value in named):
            break
    return [param for param in found if param in unread and param.name.value not in named]


def _is_empty(facts: Facts, node: Node) -> bool:
    value = facts.value(node)
    return facts.is_constant(node) and isinstance(value, Container) and not value.items


def drop_default_arguments(facts: Facts) -> Iterator[Proposal]:
    """Drop `mask=None` from the calls of the program's functions, if that is the default in all of them."""
    defaults: dict[str, set[str]] = defaultdict(set)
    for param in facts.program.find(cst.Param):
        defaults[param.name.value].add(code_of(param.default) if param.default else "")
    for call in facts.program.find(cst.Call):
        callee = facts.value(call.func)
        called = callee.cls if isinstance(callee, Object) else callee
        if isinstance(called, Definition) and (facts.definition(called) or called.name == "partial"):
            for argument in call.args:
                given = code_of(argument.value) if isinstance(argument.value, cst.Name) else None
                if given in ("None", "True", "False") and defaults.get(dotted(argument.keyword)) == {given}:
                    yield {argument: None}


def drop_unreachable(facts: Facts) -> Iterator[Proposal]:
    """Drop what follows a jump, and a jump to where the code would go anyway."""
    program = facts.program
    for block in program.find(cst.IndentedBlock):
        body, owner = statements(block), program.parent[block]
        for index, statement in enumerate(body):
            if isinstance(statement, cst.Return | cst.Continue | cst.Break):
                is_idle = (type(statement), type(owner)) == (cst.Continue, cst.For) or (
                    isinstance(owner, cst.FunctionDef) and code_of(statement) == "return"
                )
                yield {later: None for later in body[index + (not is_idle) :] if not find(later, cst.Yield)}
                break


def drop_idle_functions(facts: Facts) -> Iterator[Proposal]:
    """Drop what never ran, and what does nothing, with its calls."""
    program = facts.program
    records = facts.records.values()
    handled = {facts.definition(value) for record in records for value in (record.value, record.earlier)}
    asked_for = {text.raw_value for text in program.find(cst.SimpleString)}
    for function in program.find(cst.FunctionDef):
        body, is_a_method = statements(function.body), program.class_of(function) is not None
        if function in facts.open or facts.is_protected(function):
            continue
        if not facts.entries(function):
            is_named = not is_a_method or function in handled or function.name.value in asked_for
            yield dict.fromkeys(body if is_named else [function])
        elif not body and function.name.value != "__init__":
            calls = [program.parent[site.call] for site in facts.calls.get(function, ())]
            idle: Changes = {
                call: None for call in calls if isinstance(call, cst.Expr) and call not in facts.open
            }
            is_unneeded = is_a_method and facts.knows_all_calls(function) and len(idle) == len(calls)
            yield idle | ({function: None} if is_unneeded else {})
        elif is_a_method and _only_calls_its_base(function):
            yield {function: None}


def _only_calls_its_base(function: cst.FunctionDef) -> bool:
    params, body = find(function.params, cst.Param)[1:], statements(function.body)
    if len(body) != 1 or function.decorators or any(param.default for param in params):
        return False
    match getattr(body[0], "value", None) if isinstance(body[0], cst.Expr | cst.Return) else None:
        case cst.Call(cst.Attribute(cst.Call(cst.Name("super")), name), given) if (
            name.value == function.name.value
        ):
            passed = [(a.star, dotted(a.value)) for a in given if dotted(a.keyword) in ("", dotted(a.value))]
            return len(passed) == len(given) and passed == [(p.star or "", p.name.value) for p in params]
    return False


def drop_unread_fields(facts: Facts) -> Iterator[Proposal]:
    """Drop the fields of a dataclass or named tuple that nothing reads, with their arguments."""
    program = facts.program
    read = {
        attribute.attr.value for attribute in program.find(cst.Attribute) if not is_target(program, attribute)
    }
    copies = (call for call in program.find(cst.Call) if last_name(call) in ("replace", "_replace"))
    for argument in (argument for call in copies for argument in call.args):
        spread = facts.value(argument.value) if argument.star else None
        read |= {dotted(argument.keyword), *(str(key.value) for key in getattr(spread, "keys", None) or ())}
    for cls, fields in _records(program):
        calls = [call for call in program.find(cst.Call) if dotted(call.func) == cls]
        has_keywords = any(argument.keyword for call in calls for argument in call.args)
        if calls and not has_keywords and read.isdisjoint(fields):
            continue  # it is used as a plain tuple
        for name in (name for name in fields if name not in read):
            changes: Changes = {fields[name]: None}
            for call in calls:
                pairs = zip(call.args, fields, strict=False)
                changes |= {a: None for a, placed in pairs if (dotted(a.keyword) or placed) == name}
            yield changes


def _records(program: Program) -> Iterator[tuple[str, dict[str, Node]]]:
    """The name of each class with fields, and the node that declares each."""
    for cls in program.find(cst.ClassDef):
        if declared := [s for s in statements(cls.body) if isinstance(s, cst.AnnAssign)]:
            yield cls.name.value, {dotted(field.target): field for field in declared}
    for assignment in program.find(cst.Assign):
        match assignment.value:
            case cst.Call(maker, [_, cst.Arg(cst.List(listed) | cst.Tuple(listed))]) if (
                last_name(maker) == "namedtuple"
            ):
                yield (
                    dotted(assignment.targets[0].target),
                    {getattr(e.value, "raw_value", ""): e for e in listed},
                )

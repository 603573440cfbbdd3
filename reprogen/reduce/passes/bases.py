"""Flatten a hierarchy of classes."""

from collections.abc import Iterator

import libcst as cst

from ...syntax.tree import Changes, Proposal, Statement, block, dotted, method, statements
from ..subject import Subject
from .inline import body_at


def merge_bases(subject: Subject) -> Iterator[Proposal]:
    """Merge a class into its only subclass."""
    program = subject.program
    for cls in program.find(cst.ClassDef):
        base = subject.definition(subject.value(cls.bases[0].value)) if len(cls.bases) == 1 else None
        if not isinstance(base, cst.ClassDef) or base.decorators or base is cls:
            continue
        if program.scopes.variable[base.name].reads != [cls.bases[0].value]:
            continue
        changes: Changes = {base: None, cls.bases[0]: list(base.bases)}
        inherited = []
        for member in statements(base.body):
            override = method(cls, member.name.value) if isinstance(member, cst.FunctionDef) else None
            if override and isinstance(member, cst.FunctionDef):
                changes |= _spliced(subject, override, member)
            else:
                inherited.append(member)
        members = sorted([*inherited, *statements(cls.body)], key=_order)
        yield changes | {cls.body: block(members)}


def _order(member: Statement) -> int:
    """Fields, `__init__`, and then the other methods."""
    return 1 + (member.name.value != "__init__") if isinstance(member, cst.FunctionDef) else 0


def _spliced(subject: Subject, override: cst.FunctionDef, overridden: cst.FunctionDef) -> Changes:
    """The base's `__init__` in the place of `super().__init__(...)`."""
    for site in subject.calls.get(overridden, ()):
        statement = subject.program.parent[site.call]
        if isinstance(statement, cst.Expr) and override in subject.program.ancestors(statement):
            own = subject.program.scopes.variable[overridden.params.params[0].name]
            selves: Changes = {read: cst.Name(dotted(override.params.params[0].name)) for read in own.reads}
            if overridden.name.value == "__init__" and (body := body_at(subject, site, selves)) is not None:
                return {statement: body}
    return {}

"""Give variables working names that cannot clash, and give them their own back when that is safe."""

import itertools
import re

import libcst as cst

from .program import Program
from .scopes import Scopes, Variable, import_parts
from .tree import Changes, Import, dotted

_SUFFIX = re.compile(r"__\d+\b")


def own_name(name: str) -> str:
    """A working name without its suffix; likewise for each one in a piece of code."""
    return _SUFFIX.sub("", name)


def is_numbered(name: str) -> bool:
    """Whether a name is like `batch_0`, which a draft calls a part of a batch that has no name."""
    return bool(re.search(r"[a-z]_\d+(_|$)", name))


class WorkingNames:
    """A supply of names that the program does not use."""

    def __init__(self, program: Program) -> None:
        used = [int(digits) for digits in re.findall(r"__(\d+)\b", program.code)]
        self._numbers = itertools.count(max(used, default=1) + 1)
        self.given: set[str] = set()

    def new(self, name: str) -> str:
        """A fresh working name, such as `x__2` for `x`."""
        self.given.add(new := f"{own_name(name)}__{next(self._numbers)}")
        return new


def renamed(program: Program, variable: Variable, name: str) -> Changes:
    """The changes that give a variable another name."""
    changes: Changes = {}
    for node in (*variable.reads, *variable.writes):
        changes[node] = _import_as(node, name) if isinstance(node, Import) else cst.Name(name)
    for item in program.find(cst.NameItem):
        function = program.enclosing(item, cst.FunctionDef)
        if function and program.scopes.all[function].lookup(item.name.value) is variable:
            changes[item.name] = cst.Name(name)
    return changes


def _import_as(node: Import, name: str) -> Import:
    assert not isinstance(node.names, cst.ImportStar)
    alias = node.names[0]
    natural = import_parts(node.with_changes(names=[alias.with_changes(asname=None)]))[0]
    is_plain = name == natural and (isinstance(node, cst.ImportFrom) or "." not in dotted(alias.name))
    return node.with_changes(
        names=[alias.with_changes(asname=None if is_plain else cst.AsName(cst.Name(name)))]
    )


def restore_names(program: Program, *, all_of_them: bool = False) -> Program:
    """Give variables their own names back. With `all_of_them`, one whose name is taken gets `name_2`."""
    while True:
        changes: Changes = {}
        given: set[str] = set()
        for variable in program.scopes.variables():
            own = own_name(variable.name)
            if own == variable.name or own in given:
                continue
            options = itertools.chain(
                [own], (f"{own}_{n}" for n in itertools.count(2)) if all_of_them else ()
            )
            if name := next((name for name in options if is_free(program.scopes, variable, name)), None):
                given.add(own)
                changes |= renamed(program, variable, name)
        if not changes:
            return program
        program = program.edit(changes)


def is_free(scopes: Scopes, variable: Variable, name: str) -> bool:
    """Whether renaming the variable would leave every name meaning what it does now."""
    home = variable.scope
    for node in (*variable.reads, *variable.writes):
        inner = itertools.takewhile(lambda scope: scope is not home, scopes.scope_of[node].outwards())
        if any(name in scope.variables for scope in (*inner, home)):
            return False
    shadowed = home.lookup(name)
    others = shadowed.reads if shadowed else [node for node in scopes.free if node.value == name]
    return not any(home in scopes.scope_of[node].outwards() for node in others)

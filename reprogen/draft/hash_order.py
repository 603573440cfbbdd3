"""The order of a set changes from one interpreter to the next, unless it holds only numbers."""

from dataclasses import replace

import libcst as cst

from ..model import Atom, Container, Object, Value
from ..oracle.trial import Trial
from ..syntax.program import Program
from ..syntax.tree import Node, last_name

_ITERATE = frozenset({"list", "tuple", "iter", "enumerate", "zip", "map", "filter", "join", "fromkeys"})


def in_recorded_order(node: Node, program: Program) -> Container | None:
    """The list that a set of strings amounted to in the user's run, if it is iterated over here."""
    record, parent = program.mark(node).record, program.parent[node]
    if record is None or record.changed or not isinstance(value := record.value, Container):
        return None
    is_iterated = (
        getattr(parent, "iter", None) is node
        or isinstance(parent, cst.StarredElement)
        or (isinstance(parent, cst.Assign) and isinstance(parent.targets[0].target, cst.Tuple | cst.List))
        or (
            isinstance(parent, cst.Arg)
            and (parent.star == "*" or last_name(program.parent[parent]) in _ITERATE)
        )
    )
    is_text = all(isinstance(item, Atom) for item in value.items)
    return replace(value, form="list") if is_iterated and is_text and _has_no_fixed_order(value) else None


def may_follow_hashes(trial: Trial) -> bool:
    """Whether the program does more with such a set than to look things up in it."""
    program = trial.program
    return any(
        (_has_no_fixed_order(record.value) and not isinstance(program.parent[node], cst.ComparisonTarget))
        or program.scopes.path(node) == "builtins.hash"
        for node, record in trial.records.items()
    )


def _has_no_fixed_order(value: Value) -> bool:
    if isinstance(value, Object):  # too long to have been recorded
        return value.cls.name in ("set", "frozenset")
    if not (isinstance(value, Container) and value.form == "set" and len(value.items) > 1):
        return False
    return not all(isinstance(item, Atom) and isinstance(item.value, int | float) for item in value.items)

"""What a pass must leave alone, since the same error would come back without it, from another bug."""

import re
from functools import cached_property

import libcst as cst

from ..knowledge import torch_api, torch_errors
from ..knowledge.adapters import known
from ..model import Object
from ..syntax.tree import Node, Statement, dotted, find, last_name, walk
from .cause import Cause
from .fault import FaultProperty
from .trial import Trial

_SET_UP_CALLS = ("compile", *known(lambda adapter: adapter.set_up_calls))
_CHEAP_OPTIONS = re.compile("|".join(("backend", *known(lambda adapter: adapter.cheap_options))))
_MODELS = known(lambda adapter: adapter.models)


class Protection:
    """Answers for one version of a program."""

    def __init__(self, trial: Trial, cause: Cause) -> None:
        self._trial, self._program, self._cause = trial, trial.program, cause

    def keeps_statement(self, statement: Statement) -> bool:
        """Whether it is `zero_grad` in a diverging loop, `eval` before a layer with a mode, or an anchor."""
        if isinstance(statement, cst.FunctionDef | cst.ClassDef):
            return any(site.holds(self._program, statement) for site in self._cause.anchors)
        name = last_name(statement.value) if isinstance(statement, cst.Expr) else ""
        if name == "zero_grad":
            return self._cause.fault is FaultProperty.VALUES and ".step(" in self._program.code
        return name == "eval" and bool(torch_api.LAYERS_WITH_A_MODE.search(self._program.code))

    def is_anchored(self, node: Node) -> bool:
        """Whether it is an anchor, of which each copy stays, or a field that an anchored test reads."""
        is_a_field = isinstance(node, cst.Attribute)
        return node in self.anchors or (
            is_a_field
            and isinstance(self._program.parent[node], cst.Comparison)
            and self._program.parent[node] in self.anchors
        )

    @cached_property
    def anchors(self) -> set[Node]:
        """The nodes that the cause anchors."""
        return {node for site in self._cause.anchors for node in site.nodes(self._program)}

    def is_unchecked(self, node: Node) -> bool:
        """Whether it lies behind the failure, where no run and no control would show a wrong edit."""
        program, trial = self._program, self._trial
        if isinstance(node, Statement) or not trial.records or any(c.finishes for c in self._cause.cures):
            return False
        statement = program.statement_of(node)
        if statement not in trial.open:
            return bool(find(statement, cst.Call)) and trial.records.keys().isdisjoint(walk(statement))
        if isinstance(statement, cst.Return) and isinstance(statement.value, cst.Tuple):
            home = program.enclosing(statement, cst.FunctionDef)
            if home and home.name.value == "backward":  # autograd will count its results
                return statement.value in (node, program.parent[node])
        target = statement.targets[0].target if isinstance(statement, cst.Assign) else None
        variable = program.scopes.variable.get(target) if target else None
        is_read_later = variable and variable.reads and trial.records.keys().isdisjoint(variable.reads)
        return bool(is_read_later) and node in trial.open and node not in trial.stack

    def keeps_option(self, call: cst.Call, option: cst.Arg, *, is_failing: bool) -> bool:
        """Whether a keyword argument must stay. `is_failing` is for a library's call or layer that fails."""
        name, callee = dotted(option.keyword), self._trial.value(call.func)
        if name in {*torch_api.PROTECTIVE_OPTIONS, *torch_api.TELLING_OPTIONS, self._cause.fault.value}:
            return True
        if self._program.mark(option.value).small:  # its default is the large one
            return True
        if last_name(call).endswith(_SET_UP_CALLS) and _CHEAP_OPTIONS.fullmatch(name):
            return True
        is_a_model = isinstance(callee, Object) and callee.cls.module.startswith(_MODELS)
        return is_failing and not is_a_model and name not in torch_api.HARMLESS_OPTIONS

    def keeps_element(self, element: Node) -> bool:
        """Whether it is a part without which a checkpoint would fail to load, for a reason of its own."""
        if last_name(self._trial.stack[-1]) != "load_state_dict":
            return False
        value, holder = getattr(element, "value", None), self._program.parent[self._program.parent[element]]
        is_whole = (
            bool(re.search(torch_errors.NO_KEY, self._cause.message)) and last_name(value) == "state_dict"
        )
        return (
            is_whole
            or _key(element) in torch_api.OPTIMIZER_STATE_KEYS
            or _key(holder) in torch_api.OPTIMIZER_GROUP_KEYS
        )

    def may_empty(self, container: Node) -> bool:
        """Whether all elements may go. An optimizer's state is empty before its first step."""
        return _key(self._program.parent[container]) == "state"


def _key(entry: Node) -> str:
    return str(getattr(getattr(entry, "key", None), "raw_value", ""))

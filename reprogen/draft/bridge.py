"""Choose the statements that take the place of one that leads through code which a draft does without."""

import re

import libcst as cst

from ..knowledge.packages import SPAWN
from ..model import Atom, Container, Tensor, Value
from ..syntax import build
from ..syntax.tree import Expression, Statement, block, code_of, operands
from . import entry
from .cuts import Cutter
from .libraries import library_calls
from .plan import Steps
from .stack import FailingStack, UserFrame

_MODES = re.compile(r"torch\.(.*\.)?(no_grad|inference_mode|autocast)$")


def bridge(
    cutter: Cutter, user_frame: UserFrame, following: UserFrame | None, failing: UserFrame
) -> list[Statement] | None:
    """The statements that take the place of a frame's own; None where that stays."""
    plan = cutter.plan
    is_entry = bool(plan.entry) and user_frame is cutter.stack.user_frames[0]
    if is_entry and following is None:
        call = library_calls.call_of(cutter, failing) if plan.call else entry.lone_call(cutter, failing)
        return _statements(cutter, failing, call, _modes_at(cutter, failing))
    if any(frame is plan.call for frame in user_frame.library_frames):
        return _statements(cutter, user_frame, library_calls.call_of(cutter, user_frame), [])
    if following is None:
        return _callback_and_backward(cutter, user_frame) if plan.callback else None
    if following.function is None or (
        plan.ranks and any(frame.module == SPAWN for frame in user_frame.library_frames)
    ):
        return None
    lacks_items = isinstance(user_frame.node, cst.For) and not cutter.clean(user_frame.node.iter)
    if is_entry or lacks_items or entry.needs_bridge(user_frame, cutter.outside):
        call = entry.direct_call(cutter, user_frame, following.function)
        return _statements(cutter, user_frame, call, _modes_of(cutter, following.function))
    return None


def last_callback(stack: FailingStack) -> tuple[cst.FunctionDef, str] | None:
    """Find the function that gave a library's failing `backward` its loss, and the index of that."""
    program, user_frame = stack.program, stack.user_frames[-1]
    if not any(
        frame.function == "backward" and frame.package == "torch" for frame in user_frame.library_frames[1:]
    ):
        return None
    began = max((r.time for part in operands(user_frame.node) if (r := program.mark(part).record)), default=0)
    found = []
    for result in program.find(cst.Return):
        record = program.mark(result.value).record if result.value else None
        if record and record.time > began and (index := _index_of_loss(record.value)) is not None:
            found.append((record.time, program.enclosing(result, cst.FunctionDef), index))
    _, function, index = max(found, key=lambda each: each[0], default=(0, None, ""))
    return (function, index) if function else None


def _index_of_loss(value: Value) -> str | None:
    if isinstance(value, Tensor):
        return "" if value.floating and (value.computed or not value.shape) else None
    is_named = isinstance(value, Container) and any(key.value == "loss" for key in value.keys or ())
    return '["loss"]' if is_named else None


def _callback_and_backward(cutter: Cutter, user_frame: UserFrame) -> list[Statement] | None:
    found = last_callback(cutter.stack)
    call = found and entry.direct_call(cutter, user_frame, found[0])
    if not (found and call):
        return None
    marks, name = cutter.program.marks, cutter.synthesiser.names.new("loss")
    cutter.synthesiser.prelude.append(build.statement(f"{name} = it{found[1]}", marks.carry, it=call))
    return _statements(cutter, user_frame, build.expression(f"{name}.backward()"), [])


def _statements(
    cutter: Cutter, user_frame: UserFrame, call: Expression | None, modes: list[str]
) -> list[Statement] | None:
    if call is None:
        return None
    cutter.program.marks.carry(user_frame.node, call)
    last: Statement = cst.Expr(call)
    if modes:
        last = build.statement(f"with {', '.join(modes)}: pass").with_changes(body=block([last]))
    body = [*cutter.synthesiser.take_prelude(), last]
    if cutter.plan.steps == Steps.TWO and not cutter.stack.loops:  # the loop was the framework's
        return [build.statement("for _ in range(2): pass").with_changes(body=block(body))]
    return body


def _modes_of(cutter: Cutter, function: cst.FunctionDef | None) -> list[str]:
    """The `with` items, such as autocast, that were in force when it was last called."""
    modes = cutter.program.recorded(function.body) if function else None
    return [modes.value] if isinstance(modes, Atom) and isinstance(modes.value, str) else []


def _modes_at(cutter: Cutter, user_frame: UserFrame) -> list[str]:
    program, modes = cutter.program, _modes_of(cutter, user_frame.function)
    for outer in reversed(list(program.ancestors(user_frame.node))):
        for item in outer.items if isinstance(outer, cst.With) else ():
            if isinstance(item.item, cst.Call) and _MODES.match(program.scopes.path(item.item.func)):
                for argument in item.item.args:
                    cutter.insist(argument.value)
                modes.append(code_of(program.edit_node(item.item, cutter.changes)))
    return modes

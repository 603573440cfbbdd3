"""Write out a call that a library made: of a layer, a function, a loader or `load_state_dict`."""

import json
from typing import cast

import libcst as cst

from ...knowledge.losses import is_loss
from ...model import Atom, Call, Container, Object, Value, leaves
from ...syntax import build
from ...syntax.program import Mark
from ...syntax.tree import Expression, last_name
from ...synth.redactor import Redactor
from ...synth.values import Unwritable
from ..cuts import Cutter
from ..entry import object_at
from ..stack import UserFrame


def call_of(cutter: Cutter, user_frame: UserFrame) -> Expression | None:
    """The plan's call, after the statements that it leaves in the prelude. None if it cannot be written."""
    assert cutter.plan.call and cutter.plan.call.call
    call = cutter.plan.call.call
    cutter.look_at(user_frame.node)
    write = {"loader": _loader, "checkpoint": _checkpoint}.get(call.form, _layer_or_function)
    try:
        return write(cutter, user_frame, call)
    except Unwritable:
        cutter.synthesiser.take_prelude()
        return None


def loads_a_state(user_frame: UserFrame) -> bool:
    """Whether the frame stands at a call of `load_state_dict`."""
    node = user_frame.node
    return isinstance(node, cst.Call) and last_name(node) == "load_state_dict" and bool(node.args)


def _layer_or_function(cutter: Cutter, user_frame: UserFrame, call: Call) -> Expression:
    synthesiser, callee = cutter.synthesiser, object_at(cutter, user_frame, call.callee)
    if callee is None:
        raise Unwritable
    if isinstance(callee, cst.Call):
        name = synthesiser.names.new("layer" if cutter.plan.level == "op" else "model")
        synthesiser.prelude.append(build.assignment(name, callee, cutter.program.marks.carry))
        callee = cst.Name(name)
    hints = ["x", "target" if _is_a_loss(call) else "y", *["z"] * len(call.args)]
    arguments = [
        build.argument(_written(cutter, value, hint)) for value, hint in zip(call.args, hints, strict=False)
    ]
    for name, value in call.keywords:
        if value != Atom(None) and (written := synthesiser.data(value, name)):
            arguments.append(build.argument(written, name))
    return build.call(callee, arguments)


def _is_a_loss(call: Call) -> bool:
    named = call.callee.cls if isinstance(call.callee, Object) else call.callee
    return is_loss(getattr(named, "name", ""))


def _loader(cutter: Cutter, user_frame: UserFrame, call: Call) -> Expression:
    synthesiser = cutter.synthesiser
    synthesiser.need("from torch.utils.data import DataLoader")
    arguments = [cst.Arg(cst.Name(synthesiser.samples(call.args, "samples")))]
    arguments += [build.argument(_written(cutter, value, name), name) for name, value in call.keywords]
    loader = build.call(cst.Name("DataLoader"), arguments)
    return build.expression("next(iter(it))", cutter.program.marks.carry, it=loader)


def _checkpoint(cutter: Cutter, user_frame: UserFrame, call: Call) -> Expression:
    """The model's own state with the checkpoint's differences, so that layers can go without a new error."""
    node, synthesiser, marks = user_frame.node, cutter.synthesiser, cutter.program.marks
    if not (
        isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and cutter.clean(node.func.value)
    ):
        raise Unwritable

    def quoted(key: object) -> str:
        return json.dumps(synthesiser.redactor.text(str(key)))

    facts = {
        name: [leaf.value for leaf in leaves(value) if isinstance(leaf, Atom)]
        for name, value in call.keywords
    }
    differing = cast(Container, call.args[0])
    entries = {
        key.value: synthesiser.outline(item)
        for key, item in zip(differing.keys or (), differing.items, strict=True)
    }
    if facts["nested"]:
        entries[facts["nested"][0]] = "it.state_dict()"
        code = f"{{{', '.join(f'{quoted(key)}: {value}' for key, value in entries.items())}}}"
    else:
        code = _renamed_state(str(facts["added"][0]), str(facts["removed"][0]), synthesiser.redactor)
    model = cutter.program.copy(cutter.program.edit_node(cst.Expr(node.func.value), cutter.changes).value)
    name, state = synthesiser.names.new("checkpoint"), build.expression(code, marks.carry, it=model)
    marks[state] = Mark(note="stands for the checkpoint file", origin=synthesiser.origin)
    synthesiser.prelude.append(build.assignment(name, state, marks.carry))
    if not facts["nested"]:
        for key in facts["missing"]:
            synthesiser.plant(f"del {name}[{quoted(key)}]", "not in the real file")
        for key, value in entries.items():
            synthesiser.plant(f"{name}[{quoted(key)}] = {value}", "as in the real file")
    options = [argument for argument in node.args[1:] if cutter.clean(argument.value)]
    return build.call(node.func, [cst.Arg(cst.Name(name)), *options])


def _renamed_state(added: str, removed: str, redactor: Redactor) -> str:
    if not all(redactor.is_public(f"{prefix}weight") for prefix in (added, removed)):
        raise Unwritable
    if not (added or removed):
        return "it.state_dict()"
    key = f'key.removeprefix("{removed}")' if removed else "key"
    key = f'"{added}" + {key}' if added else key
    return f"{{{key}: value for key, value in it.state_dict().items()}}"


def _written(cutter: Cutter, value: Value, hint: str) -> Expression:
    if (written := cutter.synthesiser.data(value, hint)) is None:
        raise Unwritable
    return written

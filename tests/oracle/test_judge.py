"""Judging candidates, on stored runs."""

from dataclasses import FrozenInstanceError

import libcst as cst
import pytest
from stored import StoredPool, program

from reprogen.oracle.judge import Judge
from reprogen.oracle.kinds.compiler import CompilerFailure
from reprogen.oracle.locate import located
from reprogen.oracle.place import Place
from reprogen.syntax import build
from reprogen.syntax.tree import code_of

POOL = StoredPool(__file__)


def found_in(code, **options):
    draft = program(code)
    oracle = POOL.oracle(draft)
    return located(oracle.once(draft), oracle, **options)


def candidate(found, old, new):
    """The run of the program with `new` in place of the code `old`. `it` keeps the first operand."""
    nodes = found.trial.expressions if new else found.program.statements
    node = next(node for node in nodes if code_of(node).strip() == old)
    if new == "it":
        new = node.args[0].value if node.args else node.func.value
    elif new:
        new = build.expression(new)
    return found.oracle.once(found.program.edit({node: new}))


BAD_SCALE = "z = torch.full((4,), 3.0).abs()\np = torch.sigmoid(z) * 2\nnn.BCELoss()(p, torch.ones(4))"
NO_GRAPH = "out = nn.Linear(3, 5)(torch.ones(3))\nout.argmax().float().backward()"
IN_A_LIST = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = [nn.Linear(2, 2)]
    torch.optim.SGD(Net().parameters())
"""
TWICE = "x = torch.ones(2)\nx[1]\nx[5]"
TWO_CAUSES = "x = torch.ones(4, 3).diff()\nnn.Linear(3, 2)(x)"
CHECK = (
    "x = torch.rand(9)\na = x.cumsum(0, dtype=torch.float32).exp()\ntorch.testing.assert_close(a, x.neg())"
)
OWN = "x = torch.ones(3)\nassert x.sum() < 0, f'{len(x)} rows'"


@pytest.mark.parametrize(
    ("code", "old", "new", "is_accepted"),
    [
        pytest.param(BAD_SCALE, "torch.full((4,), 3.0).abs()", "it", True, id="a needless call"),
        pytest.param(BAD_SCALE, "torch.sigmoid(z)", "z", False, id="values out of their range"),
        pytest.param(
            NO_GRAPH, "nn.Linear(3, 5)(torch.ones(3))", "torch.ones(5)", False, id="no graph to break"
        ),
        pytest.param(IN_A_LIST, "self.layers = [nn.Linear(2, 2)]", None, False, id="no parameter to miss"),
        pytest.param(TWICE, "x[1]", None, True, id="a needless statement"),
        pytest.param(TWICE, "1", "5", False, id="another place"),
        pytest.param(TWICE, "torch.ones(2)", "torch.ones(2).long()", False, id="another dtype"),
        pytest.param(TWO_CAUSES, "torch.ones(4, 3).diff()", "torch.ones(4, 2)", False, id="the cure's place"),
        pytest.param(CHECK, "x.neg()", "it", False, id="a step of one side of a check"),
        pytest.param(OWN, "x.sum() < 0", "False", False, id="a check of nothing"),
        pytest.param(OWN, "len(x)", "4", False, id="other numbers in the user's message"),
    ],
)
def test_the_same_error_is_not_enough(code, old, new, is_accepted):
    found = found_in(code)
    trial = candidate(found, old, new)
    assert trial.same_error
    assert Judge(found).accepts(trial) is is_accepted


def test_a_place_that_has_gone_gives_way_to_its_callers_alone():
    found = found_in("def pick(x):\n    return x[5]\nx = torch.ones(2)\nx[0]\npick(x)")
    (function,), place = found.program.find(cst.FunctionDef), Place.where(found.trial)
    other, call = (statement.value for statement in found.program.find(cst.Expr))
    runs = [
        found.oracle.once(found.program.edit({function: None, node: build.expression("x[5]")}))
        for node in (call, other)
    ]
    assert [(run.same_error, place.is_reached(run)) for run in runs] == [(True, True), (True, False)]


def test_a_compiler_is_blamed_only_if_the_eager_run_passes():
    scripted = found_in(
        "def grow(x):\n    return {x}\ntorch.jit.script(grow)(torch.ones(1))", is_compiled=True
    )
    assert isinstance(scripted.oracle.kind, CompilerFailure)
    assert scripted.cause.fault.value == "compiler"
    assert not isinstance(found_in(TWICE, is_compiled=True).oracle.kind, CompilerFailure)


def test_no_stage_can_change_an_oracle():
    oracle = found_in(TWICE).oracle
    for holder, name in ((oracle, "target"), (oracle.target, "message"), (oracle.runner, "seconds")):
        with pytest.raises(FrozenInstanceError):
            setattr(holder, name, None)

"""Each kind of cure on a small program: the change that is found, and what is said of it."""

import difflib
from dataclasses import replace

import libcst as cst
import pytest
from stored import StoredPool, program

from reprogen.finish.evidence import proofs
from reprogen.finish.what_matters import matter
from reprogen.model import Statistics, Tensor
from reprogen.oracle.cures import Dropped, Site
from reprogen.oracle.locate import located
from reprogen.oracle.suspects import Case
from reprogen.oracle.suspects.calls import flags
from reprogen.oracle.suspects.sizes import other_settings
from reprogen.report.layout import format_program
from reprogen.syntax.program import Mark
from reprogen.syntax.tree import code_of

POOL = StoredPool(__file__)


def found_in(code, **inputs):
    """`inputs` are the variables that stand for data. An assignment to `[-1]` is planted."""
    draft, origin = program(code), Mark()
    for statement in draft.find(cst.Assign):
        target = code_of(statement.targets[0].target)
        if target in inputs:
            draft.marks[statement.value] = Mark(stands_for=inputs[target], origin=origin)
        elif target.endswith("[-1]"):
            draft.marks[statement] = Mark(
                planted=True,
                plants_in=inputs.get(target[:-4]),
                note="the largest value in the real data",
                origin=origin,
            )
    oracle = POOL.oracle(draft)
    return located(oracle.once(draft), oracle)


def said(found):
    """For each cure, its words and the lines that it adds."""
    before = format_program(found.program).splitlines()
    results = []
    for proof in proofs(found):
        words = matter(proof.cure, found, found.program)
        diff = difflib.ndiff(before, format_program(proof.cured).splitlines())
        added = "; ".join(line[2:].strip() for line in diff if line.startswith("+"))
        results.append((f"{words.fact}. {words.change}.", added))
    return results


CURES = {
    "counts that are scaled": (
        "y = torch.arange(4.0) / 7\ntorch.distributions.Poisson(torch.ones(4)).log_prob(y)",
        ("`/ 7` gives values that the failing call cannot take. Without it.", "y = torch.arange(4.0)"),
    ),
    "a graph in a field": (
        "import copy\nnet = nn.Linear(2, 2)\nnet.last = net(torch.ones(2))\ncopy.deepcopy(net)",
        (
            "`net(torch.ones(2))` requires grad. With `.detach()` on it.",
            "net.last = net(torch.ones(2)).detach()",
        ),
    ),
    "an axis that is added in place": (
        "x = torch.ones(5, 5)\nfor _ in range(3):\n    nn.Conv2d(1, 1, 3)(x.unsqueeze_(0))",
        ("`x.unsqueeze_(0)` works in place. Out of place.", "nn.Conv2d(1, 1, 3)(x.unsqueeze(0))"),
    ),
    "a mask that drops rows": (
        "x = torch.arange(6)\nx[x != 1].split([2, 4])",
        ("`[x != 1]` turns (6,) into (5,). Without it.", "x.split([2, 4])"),
    ),
    "indices that become values": (
        "x = nn.functional.one_hot(torch.arange(3))\nnn.Linear(3, 1)(x.t())",
        (
            "`nn.functional.one_hot(torch.arange(3))` is int64. With `.float()` on it.",
            "x = nn.functional.one_hot(torch.arange(3)).float()",
        ),
    ),
    "a padding value": (
        "y = nn.functional.pad(torch.arange(2), (0, 1), value=99)\nnn.NLLLoss()(torch.ones(3, 2), y)",
        ("`value=99`. With 0 there.", "y = nn.functional.pad(torch.arange(2), (0, 1), value=0)"),
    ),
    "a needless call": (
        "x = torch.ones(4, 3).diff()\ny = x.relu()\nnn.Linear(3, 2)(y)",
        ("`.diff()` turns (4, 3) into (4, 2). Without `diff`.", "x = torch.ones(4, 3)"),
    ),
    "a call that makes a NaN": (
        "p = torch.full((3,), -1.0).sqrt()\ntorch.multinomial(p.softmax(0), 1)",
        (
            "`.sqrt()` gives values that the failing call cannot take. Without `sqrt`.",
            "p = torch.full((3,), -1.0)",
        ),
    ),
    "a cast, where the dtype arises": (
        "ids = torch.arange(4) / 2\nids = ids.flip(0)\ntorch.ones(4)[ids]",
        ("`torch.arange(4) / 2` is float32. With `.long()` on it.", "ids = (torch.arange(4) / 2).long()"),
    ),
    "a size that is worked out": (
        "nn.Linear(2 * 4 * 4, 3)(torch.ones(5, 2, 3, 3).flatten(1))",
        (
            "`2 * 4 * 4`, which is 32, in `nn.Linear(2 * 4 * 4, 3)`. With 18 there.",
            "nn.Linear(18, 3)(torch.ones(5, 2, 3, 3).flatten(1))",
        ),
    ),
    "a factor": (
        "def make(width):\n    return nn.Linear(7 * width, 3)\nmake(5)(torch.ones(4, 2, 5).flatten(1))",
        ("`7` in `nn.Linear(7 * width, 3)`. With 2 there.", "return nn.Linear(2 * width, 3)"),
    ),
    "a lost axis": (
        "x = torch.ones(3, 5)\nx / x.sum(1)",
        ("The call `x.sum(1)`. With `keepdim=True`.", "x / x.sum(1, keepdim=True)"),
    ),
    "in place": (
        "y = torch.ones(3, requires_grad=True).exp()\ny += 1\ny.sum().backward()",
        ("`y += 1` works in place. Out of place.", "y = y + 1"),
    ),
    "a discarded result": (
        "x = torch.ones(3, dtype=torch.float64)\nx.float()\nnn.Linear(3, 2)(x)",
        ("The result of `x.float()` is thrown away. With it assigned.", "x = x.float()"),
    ),
    "a break in the graph": (
        "band = nn.Linear(3, 5)(torch.ones(2, 3)).argmax(1)\n(band - torch.ones(2)).mean().backward()",
        (
            "`nn.Linear(3, 5)(torch.ones(2, 3)).argmax(1)` has no gradient. With `amax`, which has one.",
            "band = nn.Linear(3, 5)(torch.ones(2, 3)).amax(1)",
        ),
    ),
    "an option that keeps the graph": (
        "x = torch.ones(3, requires_grad=True)\n(slope,) = torch.autograd.grad(x.exp().sum(), x)\n"
        "slope.sum().backward()",
        (
            "The call `torch.autograd.grad(x.exp().sum(), x)`. With `create_graph=True`.",
            "(slope,) = torch.autograd.grad(x.exp().sum(), x, create_graph=True)",
        ),
    ),
    "a misspelt name": (
        "class Attention(nn.Module): pass\nttention()",
        ("The spelling `ttention`. With `Attention`.", "Attention()"),
    ),
    "a misspelt definition": (
        "class Net(nn.Module):\n    def foward(self):\n        return 1\nNet()()",
        ("The spelling `foward`. With `forward`.", "def forward(self):"),
    ),
    "two axes": (
        "x = nn.Conv1d(3, 6, 1)(torch.ones(2, 3, 9))\nnn.Linear(6, 1)(x)",
        (
            "`nn.Conv1d(3, 6, 1)(torch.ones(2, 3, 9))` has shape (2, 6, 9). With `.transpose(1, 2)` on it.",
            "x = nn.Conv1d(3, 6, 1)(torch.ones(2, 3, 9)).transpose(1, 2)",
        ),
    ),
    "an axis": (
        "x = torch.ones(2, 3, 7).exp()\nnn.Conv1d(6, 1, 1)(torch.cat([x, x], dim=-1))",
        ("`dim=-1`. With 1 there.", "nn.Conv1d(6, 1, 1)(torch.cat([x, x], dim=1))"),
    ),
    "a padding": (
        "x = torch.ones(2, 3, 9).exp()\nnn.Conv1d(3, 3, 5, padding=1)(x) + x",
        ("`padding=1`. With 2 there.", "nn.Conv1d(3, 3, 5, padding=2)(x) + x"),
    ),
    "a slice": (
        "x = torch.ones(4, 3)\nx[:, 1:] * x",
        ("`[:, 1:]` turns (4, 3) into (4, 2). Without it.", "x * x"),
    ),
    "a later turn": (
        "h = torch.ones(3, requires_grad=True)\nfor _ in range(2):\n    h = h.exp()\n    h.sum().backward()",
        ("What one turn of the loop leaves for the next. With one turn.", "for _ in range(1):"),
    ),
}


@pytest.mark.parametrize("name", CURES)
def test_the_first_cure_is_the_one_that_a_person_would_make(name):
    code, expected = CURES[name]
    found = found_in(code)
    assert said(found)[0] == expected
    assert found.cause.is_found


def test_a_wrong_flag_is_turned_round():
    found = found_in("gru = nn.GRU(3, 5, batch_first=False)\ngru(torch.ones(2, 7, 3), torch.ones(1, 2, 5))")
    cures = flags(Case(found.trial, found.trace, None))
    assert [(cure.name, cure.value, *found.oracle.passes(found.trial, [cure])) for cure in cures] == [
        ("batch_first", True, True)
    ]


def test_both_parties_of_a_clash_are_named():
    code = """
        y = torch.randint(1, 3, (6,))
        y[-1] = 3
        head = nn.Linear(5, 3)
        nn.CrossEntropyLoss()(head(torch.ones(6, 5)), y)
    """
    labels = Tensor((6,), "int64", statistics=Statistics(0, 3, 1, 1, whole=True))
    assert said(found_in(code, y=labels)) == [
        ("`y[-1] = 3` (the largest value in the real data, whose values run from 0 to 3). Without that.", ""),
        ("`3` in `nn.Linear(5, 3)`. With 4 there.", "head = nn.Linear(5, 4)"),
    ]


def test_a_length_clashes_with_a_table_and_no_axis_is_added():
    code = """
        class Positions(nn.Embedding):
            def forward(self, ids):
                return nn.functional.embedding(torch.arange(ids.size(1)), self.weight)
        ids = torch.randint(5, (2, 12))
        Positions(num_embeddings=9, embedding_dim=4)(ids)
    """
    found = found_in(code, ids=Tensor((2, 12), "int64"))
    assert said(found)[0] == ("`ids` has shape (2, 12). With (2, 9).", "ids = torch.randint(5, (2, 9))")
    assert said(found)[1] == (
        "`num_embeddings=9`. With 12 there.",
        "Positions(num_embeddings=12, embedding_dim=4)(ids)",
    )


def test_an_input_gets_other_axes():
    found = found_in("x = torch.randn(2, 8, 8, 3)\nnn.Conv2d(3, 4, 3)(x)", x=Tensor((2, 8, 8, 3), "float32"))
    assert said(found) == [
        (
            "`x` has shape (2, 8, 8, 3). With `.movedim(-1, 1)` on it.",
            "x = torch.randn(2, 8, 8, 3).movedim(-1, 1)",
        )
    ]


def test_a_cure_at_a_computed_operand_is_only_a_symptom():
    found = found_in("p = torch.full((4,), 3.0) + 1\nnn.BCELoss()(p, torch.ones(4))")
    assert [(cure.call, cure.is_symptom) for cure in found.cause.cures] == [
        (".nan_to_num().clamp(0, 1)", True)
    ]
    assert not found.cause.is_found


def test_a_cure_counts_if_only_the_drafts_missing_rest_breaks():
    code = """
        def step(x):
            return x.diff() + x
        a, b, c = step(torch.ones(4, 3))
    """
    (cure,) = found_in(code).cause.cures
    assert (type(cure).__name__, cure.finishes) == ("LeftOut", False)


def test_a_cure_that_avoids_the_failing_call_is_empty():
    code = "x = torch.ones(3).unsqueeze(0)\nif x.dim() == 2:\n    x.no_such_method()"
    assert found_in(code).cause.cures == ()


@pytest.mark.parametrize(
    ("check", "anchors"),
    [
        ("gap = (x.exp() - x.cumsum(0)).abs().max()\nassert gap < 0.1", {"x.exp()", "x.cumsum(0)"}),
        ("assert torch.allclose(x.exp(), x.cumsum(0))", {"x.exp()", "x.cumsum(0)"}),
    ],
)
def test_what_one_side_of_a_check_does_stays(check, anchors):
    found = found_in(f"x = torch.rand(9)\n{check}")
    kept = {code_of(node) for site in found.cause.anchors for node in site.nodes(found.program)}
    assert kept & {"x.exp()", "x.cumsum(0)"} == anchors


@pytest.mark.parametrize(
    ("code", "anchors"),
    [
        (
            "y = torch.rand(9).cumsum(dim=0)\nassert y.max() < 0",
            ["torch.rand(9).cumsum(dim = 0)", "dim = 0", "torch.rand(9)"],
        ),
        # Weights hide the values that came before them.
        (
            "y = nn.Linear(2, 2)(torch.ones(2).exp()).abs()\nassert y.max() < -99",
            ["nn.Linear(2, 2)(torch.ones(2).exp()).abs()"],
        ),
        # A test of a count says nothing; one of data does.
        (
            "seen = {}\nfor i in range(2):\n    if i > 0:\n        if torch.ones(1).any():\n"
            "            seen['a'] = i\nseen['b']",
            ["seen['a'] = i", "torch.ones(1).any()"],
        ),
    ],
)
def test_without_a_cure_the_operations_of_the_lineage_stay(code, anchors):
    draft = program(code)
    draft.marks.update({node: Mark(line=1) for node in draft.parent})
    oracle = POOL.oracle(draft)
    cause = located(oracle.once(draft), oracle).cause
    assert cause.is_open
    assert [code_of(node).strip() for site in cause.anchors for node in site.nodes(draft)] == anchors


LAYERS = "stack = nn.Sequential(nn.ReLU(), nn.LayerNorm(3), nn.Linear(3, 5))\n"


@pytest.mark.parametrize(
    ("code", "cured"),
    [
        ("stack[:1](torch.ones(3)) + torch.ones(5)", "stack"),
        ("a, b = stack[:2]\nb(a(torch.ones(3))) + torch.ones(5)", "(stack[0], stack[1:])"),
    ],
)
def test_the_layers_that_a_slice_cut_off_come_before_another_size(code, cured):
    found = found_in(LAYERS + code)
    assert [code_of(new) for new in found.cause.cures[0].changes(found.program).values()] == [cured]


def test_where_they_cannot_be_tried_no_size_is_the_cause_and_the_slice_stays():
    found = found_in(f"{LAYERS}_, first = stack[:2]\nfirst(torch.ones(first.weight.shape)) + torch.ones(5)")
    assert not found.cause.cures
    anchors = [code_of(node) for site in found.cause.anchors for node in site.nodes(found.program)]
    assert anchors == [
        "stack[:2]",
        "nn.ReLU()",
        "nn.LayerNorm(3)",
        "nn.Linear(3, 5)",
        "first(torch.ones(first.weight.shape))",
    ]


@pytest.mark.parametrize(("turned", "values"), [("x.diff()", [5]), ("x.t()", [])])
def test_a_setting_is_not_mended_by_making_it_the_batchs_size(turned, values):
    draft = program(f"width = 6\nx = torch.randn(9, 6)\nnn.Linear(width, 2)({turned})")
    width, x = (statement.value for statement in draft.find(cst.Assign))
    draft.marks[width] = Mark(option="--width")
    draft.marks[x] = Mark(stands_for=Tensor((9, 6), "float32", "cpu"), origin=Mark())
    oracle = POOL.oracle(draft)
    trial = oracle.once(draft)
    case = Case(trial, oracle.trace(trial), oracle.kind.fault)
    assert [cure.value for cure in other_settings(case)] == values


def test_a_divisor_is_changed_to_give_the_other_size():
    found = found_in("n = len(torch.ones(160)) // 4\ntorch.ones(20).expand(2, n)")
    assert ("`4` in `n = len(torch.ones(160)) // 4`. With 8 there.", "n = len(torch.ones(160)) // 8") in said(
        found
    )


def test_a_cure_may_not_avoid_the_callback_whose_result_is_refused():
    found = found_in("""
        def hook(grad):
            return grad[:1]
        weight = torch.ones(3, requires_grad=True)
        weight.register_hook(hook)
        weight.sum().backward()
    """)
    statement = found.program.find(cst.Expr)[0]
    assert "register_hook" in code_of(statement)
    cure = Dropped(Site.of(found.program, statement), fault=found.cause.fault)
    assert found.oracle.passes(found.trial, [replace(cure, finishes=False)]) == [False]


@pytest.mark.parametrize(("line", "cures"), [(7, ["x = np.ones((2, 3))"]), (0, [])])
def test_a_reversed_array_is_the_cause_unless_it_is_a_stand_in(line, cures):
    draft = program("import numpy as np\nx = np.ones((2, 3))[:, ::-1]\ntorch.from_numpy(x)")
    draft.marks[draft.find(cst.Subscript)[0]] = Mark(0, line)
    oracle = POOL.oracle(draft)
    assert [added for _, added in said(located(oracle.once(draft), oracle))] == cures

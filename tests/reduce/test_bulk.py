"""The steps that shorten a large program at a stroke."""

from textwrap import dedent

import libcst as cst
from stored import StoredPool, program, without_imports

from reprogen.oracle.locate import located
from reprogen.reduce.groups import Groups
from reprogen.reduce.settle import settled
from reprogen.reduce.slice import off_the_path
from reprogen.reduce.subject import Subject
from reprogen.report.layout import format_program
from reprogen.syntax.tree import code_of
from reprogen.synth.redactor import Redactor

POOL = StoredPool(__file__)


def subject_of(code):
    draft = program(code)
    oracle = POOL.oracle(draft)
    found = located(oracle.once(draft), oracle)
    return Subject(found.trial, found.cause, Redactor([], [], [], [])), oracle


def off(code):
    subject, oracle = subject_of(code)
    return [code_of(statement) for statement in off_the_path(subject, oracle.flow(subject.program))]


def test_options_go_through_every_level_without_a_run():
    subject, _ = subject_of("""
        def exists(value):
            return value is not None
        class Inner(nn.Module):
            def __init__(self, gated=False):
                super().__init__()
                self.gate = nn.Sigmoid() if gated else None
            def reset(self):
                self.gate = None
            def forward(self, x, mask=None):
                if exists(mask):
                    x = x * mask
                if exists(self.gate):
                    x = self.gate(x)
                return x[5]
        class Outer(nn.Module):
            def __init__(self, gated=False, **options):
                super().__init__()
                self.inner = Inner(gated=gated, **options)
            def forward(self, x, mask=None):
                return self.inner(x, mask=mask)
        Outer()(torch.ones(2))
    """)
    expected = """
        class Inner(nn.Module):
            def forward(self, x):
                return x[5]
        class Outer(nn.Module):
            def __init__(self):
                super().__init__()
                self.inner = Inner()
            def forward(self, x):
                return self.inner(x)
        Outer()(torch.ones(2))
    """
    assert without_imports(format_program(settled(subject))) == dedent(expected).lstrip()


def test_a_none_that_the_error_names_keeps_its_origin():
    subject, _ = subject_of("""
        def find(table):
            table.get("size")
        size = find({})
        width = size
        torch.ones(2) * (width + 1)
    """)
    assert "size = find({})" in settled(subject).code


def test_the_slice_follows_a_write_to_an_alias():
    code = """
        labels = torch.zeros(4, dtype=torch.long)
        other = torch.zeros(4)
        view = labels[:2]
        view.add_(7)
        other.add_(7)
        torch.ones(3)[labels]
    """
    assert off(code) == ["other = torch.zeros(4)", "other.add_(7)"]


def test_the_slice_tells_the_fields_of_two_classes_apart():
    code = """
        class Log:
            def __init__(self):
                self.size = 9
        class Net:
            def __init__(self):
                self.layers = []
                self.size = 2
                self.layers.append(nn.Linear(self.size, 1))
        log, net = Log(), Net()
        net.layers[0](torch.ones(3))
    """
    assert off(code) == ["self.size = 9"]


def test_the_slice_keeps_what_spoils_a_backward_pass():
    code = """
        x = torch.ones(2, requires_grad=True)
        y = x.exp()
        loss = y.sum()
        mean = y.mean()
        y.detach().zero_()
        loss.backward()
    """
    assert off(code) == ["mean = y.mean()"]


def test_proposals_run_together_unless_they_overlap_and_then_by_halves():
    draft = program("\n".join(f"print({n})" for n in range(6)))
    offered = {n: {statement: None} for n, statement in enumerate(draft.find(cst.Expr))}
    offered["inside"] = {draft.find(cst.Integer)[0]: cst.Integer("9")}
    groups = Groups()
    (everything,) = groups.take(offered, draft, 2)
    assert everything == (0, 1, 2, 3, 4, 5)
    groups.split(everything)
    assert groups.take(offered, draft, 2) == [(0, 1, 2), (3, 4, 5)]

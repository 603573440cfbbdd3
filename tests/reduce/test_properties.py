"""What must hold of any small program."""

import math

import libcst as cst
from hypothesis import given, settings
from hypothesis import strategies as st

from reprogen.budget import Budget
from reprogen.journal import Journal
from reprogen.oracle.candidate_runner import CandidateRunner
from reprogen.oracle.locate import located
from reprogen.oracle.oracle import Oracle
from reprogen.progress import ProgressReporter
from reprogen.reduce.loop import reduced
from reprogen.reduce.passes import BULK, CAUTIOUS, FINISHING, PASSES
from reprogen.reduce.size import size
from reprogen.reduce.subject import Subject
from reprogen.report.results import lines_of
from reprogen.runner.pool import Job
from reprogen.syntax.build import parse
from reprogen.syntax.program import Marks, Program
from reprogen.synth.redactor import Redactor

SEEDED = {"derandomize": True, "deadline": None, "database": None}
REDACTOR = Redactor([], [], [], [])


# Each takes `x` and leaves it with its shape.
STEPS = [
    "x = nn.Sequential(nn.Linear(4, 4), nn.ReLU())(x)",
    "def scaled(t, by=2, *, name='a b'):\n    u = t * by\n    return u, name\nx, _ = scaled(x)",
    "for i, k in enumerate([1, 2]):\n    if i > 5:\n        break\n    x = x + k",
    "with torch.no_grad():\n    x = sum(t for t in (x, x))",
    "class Box:\n    def __init__(self, t):\n        self.t = t\n"
    "    def get(self):\n        return self.t\nx = Box(x).get()",
    "batch = {'x': x, 'n': len([1, 2])}\nx = batch['x'] if batch['n'] else None",
    "try:\n    x = (lambda t: -t)(x)\nfinally:\n    a, b = x, x",
]


def draft_of(pool, steps):
    lines = ["import torch", "from torch import nn", "x = torch.randn(3, 4)", *steps, "x @ torch.ones(5)"]
    program = Program(parse("\n".join(lines)), Marks())
    oracle = Oracle.of(pool.run([Job(program.code, 30)])[0].error, CandidateRunner(pool, 2))
    return located(oracle.once(program), oracle).allowed(30)


@settings(max_examples=12, **SEEDED)
@given(st.lists(st.sampled_from(STEPS), min_size=2, max_size=5))
def test_every_pass_proposes_code_that_compiles(pool, steps):
    draft = draft_of(pool, steps)
    subject = Subject(draft.trial, draft.cause, REDACTOR)
    for reduction in (*BULK, *PASSES, *CAUTIOUS, *FINISHING):
        for changes in reduction(subject):
            try:
                code = draft.program.edit(changes).code
            except cst.CSTValidationError:  # the loop drops these
                continue
            assert compile(code, reduction.__name__, "exec")


@settings(max_examples=5, **SEEDED)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=3))
def test_the_reducer_ends_with_a_smaller_program_that_fails_alike(pool, steps):
    draft = draft_of(pool, steps)
    journal = Journal(ProgressReporter(None), lines_of)
    repro = reduced(draft, REDACTOR, Budget(math.inf), journal)
    assert journal.notes == []
    assert size(repro.program) < size(draft.program)
    assert draft.oracle.once(repro.program).same_error

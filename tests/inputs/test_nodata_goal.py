"""The error that the guesses aim at."""

import pytest

from reprogen.inputs.nodata.goal import goal_of
from reprogen.model import Raised
from reprogen.prepared import PostedError


@pytest.mark.parametrize(
    ("posted", "raised", "is_same"),
    [
        ("Target 5 is out of bounds. Why?", "Target 5 is out of bounds.", True),
        ("Target 5 is out of bounds.", "Target 51 is out of bounds.", False),
        (
            "size mismatch, m1: [4 x 8], m2: [6 x 2]",
            "mat1 and mat2 shapes cannot be multiplied (4x8 and 6x2)",
            True,
        ),
        (
            "size mismatch, m1: [4 x 8], m2: [6 x 2]",
            "mat1 and mat2 shapes cannot be multiplied (4x7 and 6x2)",
            False,
        ),
        ("expected scalar type Long but found Float", "expected dtype Long or Byte, but got Float", True),
        ("expected scalar type Long but found Float", "expected dtype Double but got Float", False),
        ("CUDA error: device-side assert triggered", "index out of range in self", True),
    ],
)
def test_what_counts_as_the_posted_error(posted, raised, is_same):
    goal = goal_of(PostedError("RuntimeError", posted), None)
    assert goal.target.matches(Raised("RuntimeError", raised)) is is_same


def test_the_numbers_that_differ_steer_the_search():
    goal = goal_of(None, r"shapes cannot be multiplied \(6x144 and 100x2\)")
    near = Raised("RuntimeError", "mat1 and mat2 shapes cannot be multiplied (4x144 and 100x2)")
    assert goal.differences(near) == [(4, 6)]
    assert goal.differences(Raised("KeyError", "'a'")) is None

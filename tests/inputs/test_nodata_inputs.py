"""The --input option."""

import pytest
from excerpts import sketch_of

from reprogen.errors import InputError
from reprogen.inputs.nodata.inputs import parse_inputs
from reprogen.inputs.nodata.listing import text_of
from reprogen.inputs.nodata.sketch import Guess
from reprogen.runner.pool import Job


@pytest.mark.parametrize(
    ("option", "check"),
    [
        ("a=uint8[40,50]", "a.shape == (40, 50) and a.dtype == torch.uint8 and a.max() > 200"),
        ("a = long[3] : -2..900", "a.min() == -2 and a.max() == 900"),
        ("a=float64[99]:2.5..3", "a.dtype == torch.float64 and 2.5 <= a.min() < a.max() <= 3"),
        ("a=bool[99]", "a.any() and not a.all()"),
        ("a=float[]", "a.dim() == 0"),
    ],
)
def test_an_input_becomes_such_a_tensor(pool, option, check):
    code = text_of(sketch_of("a.float()", option).lines(Guess({}, {}), short=True))
    assert pool.run([Job(f"{code}assert {check}", 60, 0)])[0].passed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["x"], "write NAME=DTYPE"),
        (["x=real[2]"], "real is not a dtype"),
        (["x=int64[2,-1]"], "a shape is"),
        (["x=int64[2]:0..1.5"], "two whole numbers"),
        (["x=int64[2]:4..1"], "lower bound comes first"),
        (["x=uint8[2]:0..256"], "do not fit uint8"),
        (["x=float32[2]:0..inf"], "do not fit float32"),
        (["x=bool[1]", "x=bool[2]"], "given twice"),
    ],
)
def test_a_bad_input_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        parse_inputs(options)

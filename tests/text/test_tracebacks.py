"""The lines of a traceback, as Python, IPython and faulthandler print them."""

import pytest

from reprogen.text import tracebacks


@pytest.mark.parametrize(
    ("line", "frame"),
    [
        ('  File "/a b/train.py", line 12, in <module>', ("/a b/train.py", 12, "<module>")),
        ('  File "train.py", line 3 in step', ("train.py", 3, "step")),
        ('  File "train.py", line 3', ("train.py", 3, "")),
        ("File not found, line 3", None),
    ],
)
def test_a_frame(line, frame):
    assert tracebacks.parse_frame(line) == frame


def test_the_frames_of_a_dump():
    dump = 'Stack (most recent call first):\n  File "a.py", line 2 in f\n  File "b.py", line 9 in <module>\n'
    assert tracebacks.parse_frames(dump) == [("a.py", 2, "f"), ("b.py", 9, "<module>")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Traceback (most recent call last):", True),
        ("[rank1]: Traceback (most recent call last):", True),
        ("RuntimeError      Traceback (most recent call last)", True),
        ("Cell In[3], line 2", True),
        ("----> 2 model(x)", True),
        ('print("Traceback (most recent call last):")', False),
        ("x = model(x)", False),
    ],
)
def test_a_line_of_a_traceback(line, expected):
    assert tracebacks.is_traceback_line(line) is expected


@pytest.mark.parametrize(
    ("line", "exception"),
    [
        ("ValueError: a: b", ("ValueError", "a: b", 0)),
        ("AssertionError", ("AssertionError", None, 0)),
        ("RuntimeError:", ("RuntimeError", "", 0)),
        ("E   torch.jit.Error: no", ("torch.jit.Error", "no", 4)),
        ("Error: no", None),
        ("TypeError::what()", None),
        ("Note: no", None),
    ],
)
def test_an_exception_by_its_name(line, exception):
    assert tracebacks.parse_exception(line) == exception


def test_the_last_line_may_name_any_class():
    assert tracebacks.parse_last_line("f.<locals>.Stop: now") == ("f.<locals>.Stop", "now", 0)
    assert tracebacks.parse_last_line("cv2.error: empty") == ("cv2.error", "empty", 0)
    assert tracebacks.parse_last_line("return x") is None


def test_an_exception_within_a_sentence():
    assert tracebacks.find_exception("I get KeyError: 3") == ("KeyError", "3", 6)

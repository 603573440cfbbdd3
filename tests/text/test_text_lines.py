"""Decoding a file, and editing it without touching its other bytes."""

import pytest

from reprogen.text.lines import Edit, Text, UnreadableError, decode


def test_only_newlines_end_a_line():
    assert Text("a\rb\r\nc\x0c\u2028d\ne").lines == ("a", "b", "c\x0c\u2028d", "e")


@pytest.mark.parametrize("is_python", [False, True])
def test_an_edit_keeps_the_mark_and_each_newline(is_python):
    text = decode(b"\xef\xbb\xbfa\r\nb\nc\rd", is_python=is_python)
    assert text.edited([Edit(1, 1, ["x", "y"])]).raw == "\ufeffx\r\ny\r\nb\nc\rd"


@pytest.mark.parametrize(
    ("data", "cause", "line"),
    [
        ("x".encode("utf-16"), "UTF-16", 1),
        (b"x = '\xe9'", "encoding declaration", 1),
        (b"\n\nx = '\xe9'", "not valid utf-8", 3),
        (b"# coding: nonsense", "unknown encoding: nonsense", 1),
        (b"# coding: hex", "hex is not a text encoding", 1),
    ],
)
def test_unreadable_python_names_its_cause(data, cause, line):
    with pytest.raises(UnreadableError, match=cause) as raised:
        decode(data, is_python=True)
    assert raised.value.line == line

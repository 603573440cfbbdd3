"""The names that code uses without defining them."""

import ast

from reprogen.text.undefined import undefined_names


def test_each_name_has_its_first_line():
    tree = ast.parse("def f():\n    return b\nprint(a, b, c)\na = 1")
    assert list(undefined_names(tree, {"c"}).items()) == [("b", 2), ("a", 3)]


def test_an_unbound_local_counts_only_on_request():
    code = "n = 0\ndef f():\n    n += 1"
    assert undefined_names(ast.parse(code)) == {}
    assert undefined_names(ast.parse(code), unbound_locals=True) == {"n": 3}

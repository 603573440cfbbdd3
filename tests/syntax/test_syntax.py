"""The layer over libcst."""

import ast
import inspect
from textwrap import dedent

import libcst as cst
import pytest

from reprogen.syntax import build
from reprogen.syntax.imports import with_import
from reprogen.syntax.names import restore_names
from reprogen.syntax.program import Mark, Marks, Program
from reprogen.syntax.prune import prune, without
from reprogen.syntax.tree import code_of


def program(code):
    return Program(build.parse(dedent(code).strip() + "\n"), Marks())


@pytest.mark.parametrize("module", ["dataclasses", "asyncio.tasks", "reprogen.draft.strip"])
def test_normalising_keeps_the_meaning_of_real_code(module):
    def without_imports(source):
        class Drop(ast.NodeTransformer):
            visit_Import = visit_ImportFrom = lambda self, node: None

        return ast.dump(Drop().visit(ast.parse(source)))

    source = inspect.getsource(__import__(module, fromlist=["_"]))
    normal = program(source)
    assert without_imports(normal.code) == without_imports(source)
    assert normal.scopes.undefined == []


def test_normalising_drops_comments_and_splits_lines():
    assert (
        program("import a, b  # x\nif c: d; e(  # y\n 1)").code
        == "import a\nimport b\nif c:\n    d\n    e(1)\n"
    )


@pytest.mark.parametrize(
    ("template", "part", "expected"),
    [
        ("it.sum()", "a + b", "(a + b).sum()"),
        ("f(it)", "(a + b)", "f(a + b)"),
        ("c - it", "a - b", "c - (a - b)"),
        ("it - c", "a - b", "a - b - c"),
        ("it ** 2", "-1", "(-1) ** 2"),
        ("f(it)", "a, b", "f((a, b))"),
        ("not it", "a or b", "not (a or b)"),
    ],
)
def test_parentheses_follow_the_place(template, part, expected):
    assert code_of(build.expression(template, it=build.expression(part))) == expected


def test_marks_survive_edits_below_them():
    before = program("f(g(x))")
    mark = before.marks[before.find(cst.Call)[0]] = Mark()
    after = before.edit({before.find(cst.Name)[-1]: cst.Integer("1")})
    assert after.code == "f(g(1))\n"
    assert after.mark(after.find(cst.Call)[0]) is mark


def test_undefined_names():
    code = """
        class A:
            k = 1
            def m(self, p=k): return k, p, [i for i in p], i
        def f():
            global g
            g = (w := 1) + w
        g, len, a.attribute, f(keyword=1)
    """
    assert sorted(name.value for name in program(code).scopes.undefined) == ["a", "i", "k"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import a\nimport b\ndef f(): return a\nb()", "import b\nb()"),
        ("x = 1\nx = 2\nprint(x)", "x = 2\nprint(x)"),
        ("total = 0\nseen = []\nfor i in r:\n    total += i\n    seen.append(i)\ngo()", "go()"),
        ("h = None\nfor i in r:\n    use(h)\n    h = i", "h = None\nfor i in r:\n    use(h)\n    h = i"),
        ("def f(out):\n    out.append(1)\nf(x)", "def f(out):\n    out.append(1)\nf(x)"),
    ],
)
def test_prune(before, after):
    assert prune(program(before), lambda *_: False).code == after + "\n"


def test_names_come_back_only_where_they_capture_nothing():
    code = "a__2 = 1\nb__3 = 2\nlen__4 = len(x)\ndef f(b): return a__2 + b + b__3"
    expected = "a = 1\nb_2 = 2\nlen_2 = len(x)\ndef f(b):\n    return a + b + b_2\n"
    assert restore_names(program(code), all_of_them=True).code == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("for a in b:\n    if c:\n        x()\ngo()", "go()"),
        ("if a:\n    go()\nelif b:\n    x()", "if a:\n    go()"),
        ("if a:\n    x()\nelse:\n    go()", "if a:\n    pass\nelse:\n    go()"),
        ("def f():\n    x()", "def f():\n    pass"),
    ],
)
def test_removing_a_statement_removes_what_it_leaves_empty(before, after):
    start = program(before)
    assert without(start, [s for s in start.statements if code_of(s) == "x()"]).code == after + "\n"


def test_an_import_joins_the_opening_ones_once():
    start = program('"""Text."""\nimport a\nf()\nimport b')
    assert with_import(start, "import b").code == '"""Text."""\nimport a\nimport b\nf()\nimport b\n'
    assert with_import(start, "import a") is start

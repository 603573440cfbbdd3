"""What is made of a post's text, without running it."""

import ast
from textwrap import dedent

import pytest
from forum import rendered

from reprogen.errors import InputError
from reprogen.inputs.posts.indent import as_written, readings, source
from reprogen.inputs.posts.separate import separate
from reprogen.inputs.posts.stars import versions
from reprogen.inputs.posts.statements import find_statements


def code_of(post):
    statements = versions(find_statements(separate(post).rows, "post")[0], "", set(), "post")[0]
    reading = as_written(statements) or readings(statements, "post")[0]
    return ast.unparse(ast.parse(source(statements, reading.depths)))


@pytest.mark.parametrize(
    "code",
    [
        'x = load("a", \'b\')[..., 0]\nprint(f"{x}")',
        "class A(B):\n    def __init__(self):\n        super().__init__()\n\n"
        "    def f(self) -> int:\n        return 1",
        'def main():\n    run()\n\nif __name__ == "__main__":\n    main()',
        "# The loss\nx = f()\ny = g()\nz = x**2 + y**2",
        "fc = nn.Linear(16*5*5, 10)\nout = nn.Linear(12544, 10)",
        "a = f(1) + \\\n    g(2)",
        "for c in range(2):\n    total = 0\n    for x in xs:\n        total += f(c)\n    print(total)",
        "try:\n    a = f()\nexcept KeyError:\n    a = g()\n\nprint(a)",
        "net = nn.Sequential(\n    nn.ReLU(),\n\n    nn.Tanh(),\n)",
    ],
)
def test_the_damage_of_a_forum_is_undone(code):
    post = rendered(f"Hello (again), what's wrong here?\n\n{code}\n\nf(x) works fine.")
    assert code_of(post) == ast.unparse(ast.parse(code))


def test_markdown_made_from_a_page():
    post = "class A(B):  \ndef **init** (self):  \nself.a\\_b = c[0] &lt; 2 \\* 3  \nself.n = 16 _5_ 5\n"
    assert code_of(post) == code_of(
        "```\nclass A(B):\n  def __init__(self):\n    self.a_b = c[0] < 2 * 3\n    self.n = 16*5*5\n```"
    )


def test_a_fence_keeps_its_text_and_other_blocks_are_not_code():
    post = """
        > ```python
        > print("a\\\\_b “c” …")
        > ```

        ```bash
        x=1
        ```
        ```
        tensor([1., 2.])
        ```
        Traceback (most recent call last):
          File "a.py", line 1, in <module>
            run(1)
        KeyError: 'a'
    """
    assert ast.literal_eval(code_of(dedent(post)).removeprefix("print")) == "a\\_b “c” …"


@pytest.mark.parametrize(
    ("post", "line"),
    [
        ("import torch\nx = torch.ones(2\ny = x + 1", 2),
        (rendered("layers = [f, g]\ny = layers[0](x)"), 2),
        ("a = f()\nelse:\nb = g()", 2),
    ],
)
def test_code_beyond_repair_is_named(post, line):
    with pytest.raises(InputError) as caught:
        code_of(post)
    assert caught.value.line == line

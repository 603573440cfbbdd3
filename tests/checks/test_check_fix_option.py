"""`--fix` changes what it mends, and no other byte."""

import os
from pathlib import Path

import pytest

import reprogen

FORM = "name: Idea  # kept\ndescription: 'x'\nbody:\n- type: textarea\n  attributes:\n    label:   Code\n"
RENDERED = f"{FORM}    render: python\n    value: |\n"
MENDS = {
    "black": ("a.py", "x=1\ny = 'a'", 'x = 1\ny = "a"'),
    "quotes": ("a.py", 'print(“a”, \u2018b\u2019, "“c”")  # “d”\n', 'print("a", "b", "“c”")  # “d”\n'),
    "mixed quotes": ("a.py", 'print("a”, "b”)\n', 'print("a", "b")\n'),
    "import below the header": (
        "a.py",
        "# ValueError: no\n\nnn.ReLU()(torch.ones(1))\n",
        "# ValueError: no\n\nfrom torch import nn\nimport torch\n\nnn.ReLU()(torch.ones(1))\n",
    ),
    "import below the others": (
        "a.py",
        '"""Doc."""\n\nimport os\n\n# Why.\nnp.ones(os.sep)\n',
        '"""Doc."""\n\nimport os\nimport numpy as np\n\n# Why.\nnp.ones(os.sep)\n',
    ),
    "quoted list": (
        "a.md",
        "Text  \n> 1. a\n>    ```py\n>    import os\n>    x=1\n>    ```\n\n*  “b”\t",
        "Text  \n> 1. a\n>    ```py\n>    import os\n>\n>    x = 1\n>    ```\n\n*  “b”\t",
    ),
    "everything": (
        "a.md",
        "Code:\nimport os\n# why\ndef f( x ):\n\n    return torch.ones(x, device=“cpu”)\n\n# Heading\n",
        "Code:\n```python\nimport os\nimport torch\n\n\n# why\ndef f(x):\n\n"
        '    return torch.ones(x, device="cpu")\n```\n\n# Heading\n',
    ),
    "false fence": (
        "a.md",
        "'''\nimport os\n\nos.getcwd()\n'''\n",
        "```python\nimport os\n\nos.getcwd()\n```\n",
    ),
    "open fence": ("a.md", "A\n~~~~python\nx = 1", "A\n~~~~python\nx = 1\n~~~~"),
    "two blocks": (
        "a.md",
        "```py\nf=[1,\n2]\n```\n```py\ng=2\n```\n",
        "```py\nf = [1, 2]\n```\n```py\ng = 2\n```\n",
    ),
    "form": (
        "a.yml",
        f"{RENDERED}      ```python\n      torch.ones( 1 )\n      ```\n# end\n",
        f"{RENDERED}      import torch\n\n      torch.ones(1)\n# end\n",
    ),
}


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(("name", "before", "after"), MENDS.values(), ids=list(MENDS))
def test_mends(tmp_path: Path, name: str, before: str, after: str, start: str, newline: str) -> None:
    path = tmp_path / name
    path.write_bytes((start + before.replace("\n", newline)).encode())
    result = reprogen.check(path, fix=True)
    assert path.read_bytes().decode() == start + after.replace("\n", newline)
    assert (result.findings, result.fixed, result.exit_status) == ((), (str(path),), 1)
    assert reprogen.check(path, fix=True).exit_status == 0


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("a.py", "optim.step()\n", "undefined-name"),
        ("a.py", "F.to_tensor(1)\n", "undefined-name"),
        ("a.py", "random.randn(1)\n", "undefined-name"),
        ("a.py", "print(time)\n", "undefined-name"),
        ("a.py", "print(\u2018it\u2019s\u2019)\n", "curly-quotes"),
        ("a.py", "# coding: latin-1\nx='é'\n".encode("latin-1"), "unformatted"),
        ("a.md", "```python\nx = 1\n\n## Versions\n", "unclosed-fence"),
        ("a.md", "import os\nos.getcwd()\nos.getcwd(1 2)\n", "unfenced-code"),
        ("a.md", "import os\nimport sys\n\nThen:\n\nx = f(a\\_b)\ny\\_1 = 2\n", "unfenced-code"),
        ("a.md", "import os\nclass A:\ndef f(self):\npass\n", "unfenced-code"),
        ("a.yml", f'{FORM}    render: python\n    value: "torch.ones(1)"\n', "undefined-name"),
    ],
)
def test_leaves_what_is_not_safe(tmp_path: Path, name: str, text: str | bytes, code: str) -> None:
    path, data = tmp_path / name, text.encode() if isinstance(text, str) else text
    path.write_bytes(data)
    result = reprogen.check(path, fix=True)
    assert path.read_bytes() == data
    assert code in [finding.code for finding in result.findings]
    assert result.fixed == ()


def test_mixed_line_endings_stay() -> None:
    result = reprogen.check(text="a\r\nb\n```py\r\nx = 1\ny=2\r\n```\n", fix=True)
    assert result.text == "a\r\nb\n```py\r\nx = 1\ny = 2\r\n```\n"


def test_a_mend_that_would_close_the_fence_is_dropped_and_the_others_made() -> None:
    risky = '```py\n"""Doc.\n\n        ```\n"""\n```\n'
    assert reprogen.check(text=f"{risky}```py\nx=1\n```\n", fix=True).text == f"{risky}```py\nx = 1\n```\n"


def test_a_code_that_is_off_is_not_mended() -> None:
    text = "```py\nprint( “a” )\n```\n"
    assert reprogen.check(text=text, fix=True, ignore=["unformatted"]).text == '```py\nprint( "a" )\n```\n'


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_links_and_permissions_survive(tmp_path: Path) -> None:
    real, link = tmp_path / "real.py", tmp_path / "link.py"
    real.write_text("x=1\n")
    real.chmod(0o750)
    link.symlink_to(real)
    assert reprogen.check([link, real], fix=True).fixed == (str(link),)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "x = 1\n", 0o750)


def test_nothing_is_written_when_a_later_file_is_missing(tmp_path: Path) -> None:
    (tmp_path / "a.py").write_text("x=1\n")
    with pytest.raises(reprogen.InputError, match="No such file"):
        reprogen.check([tmp_path / "a.py", tmp_path / "b.py"], fix=True)
    assert (tmp_path / "a.py").read_text() == "x=1\n"

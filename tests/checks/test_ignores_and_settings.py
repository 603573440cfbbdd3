"""Switching codes off, by comment and in `pyproject.toml`."""

from pathlib import Path

import pytest

import reprogen


def codes(path: Path, text: str) -> list[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return [finding.code for finding in reprogen.check(path).findings]


FORM = "name: a\ndescription: b\nbody:\n- type: textarea\n  attributes:\n    label: c\n    render: python\n"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.py", "open(a)  # reprogen: ignore[local-file]\n", ["undefined-name"]),
        ("a.py", "open(a)  # reprogen: ignore[local-file, undefined-name]\n", []),
        ("a.py", "open(a)  # reprogen: ignore\n", []),
        ("a.py", 'open(\n    "a",\n)  # reprogen: ignore[local-file]\n', []),
        ("a.py", '# reprogen: ignore[local-file]\nopen("a")\nopen("b")\n', ["local-file"]),
        ("a.py", 'open("a")  # reprogen: ignore[local-file]\nopen("b")\n', ["local-file"]),
        ("a.py", 'open("a")\nopen("b")\n# reprogen: ignore-file[local-file]\n', []),
        ("a.py", "x=1\ny=2  # reprogen: ignore[unformatted]\n", []),
        ("a.py", 'open("a")  # reprogen: ignore[localfile]\n', ["local-file", "unknown-code"]),
        (
            "a.md",
            "<!-- reprogen: ignore[undefined-name] -->\n\n```py\na\nb\n```\n```py\nc\n```\n",
            ["undefined-name"],
        ),
        ("a.md", "Write `# reprogen: ignore[CODE]` there.\n", []),
        ("a.md", "Write `# reprogen: ignore-file` there.\n```py\nc\n```\n", ["undefined-name"]),
        ("ISSUE_TEMPLATE/bug.md", "Repro, versions\n<!-- reprogen: ignore-file[missing-traceback] -->\n", []),
        ("a.yml", f"{FORM}    # reprogen: ignore[undefined-name]\n    value: |\n      a\n      b\n", []),
    ],
)
def test_comments(tmp_path: Path, name: str, text: str, expected: list[str]) -> None:
    assert codes(tmp_path / name, text) == expected


def test_settings_come_from_above_the_file(tmp_path: Path) -> None:
    settings = (
        '[project]\nname = "My-Lib"\n[tool.reprogen]\nignore = ["local-file"]\npublic-imports = ["rare"]\n'
    )
    (tmp_path / "pyproject.toml").write_text(settings)
    code = 'import my_lib, rare\n\nopen("a")\n'
    assert codes(tmp_path / "deep" / "er" / "a.py", code) == []
    (tmp_path / "deep" / ".git").mkdir()
    assert codes(tmp_path / "deep" / "a.py", code) == ["private-import", "private-import", "local-file"]


def test_the_projects_style_and_blacks_default_both_pass(tmp_path: Path) -> None:
    (tmp_path / "pyproject.toml").write_text("[tool.black]\nline-length = 120\n")
    assert codes(tmp_path / "a.py", f'print("{"a" * 50}", "{"b" * 50}")\n') == []
    assert codes(tmp_path / "a.py", f'print(\n    "{"a" * 40}", "{"b" * 38}"\n)\n') == []
    assert codes(tmp_path / "a.py", "x=1\n") == ["unformatted"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[tool.reprogen", "not valid TOML"),
        ("[tool]\nreprogen = 1", "must be a table"),
        ("[tool.reprogen]\nignores = []", "no setting `ignores`"),
        ("[tool.reprogen]\nignore = 'token'", "list of strings"),
        ("[tool.reprogen]\nignore = ['tokens']", "did you mean `token`"),
    ],
)
def test_bad_settings_are_refused(tmp_path: Path, settings: str, cause: str) -> None:
    (tmp_path / "pyproject.toml").write_text(settings)
    with pytest.raises(reprogen.InputError, match=cause) as caught:
        codes(tmp_path / "a.py", "")
    assert caught.value.path == str(tmp_path / "pyproject.toml")

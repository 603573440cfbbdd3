"""`--run`: a repro still fails as its header says."""

from pathlib import Path

import pytest

import reprogen
from reprogen.checks.header import read_header
from reprogen.model import Raised
from reprogen.oracle.target import Target
from reprogen.privacy.masks import scrub
from reprogen.report.repro import CONFIRMED, repro_file

SAMPLES = sorted((Path(__file__).parents[2] / "samples").glob("*/repro.py"))


def run(folder: Path, code: str) -> list[str]:
    (folder / "repro.py").write_text(code)
    result = reprogen.check(
        folder / "repro.py", run=True, ignore=["unformatted", "local-file", "private-import"]
    )
    return [f"{finding.line}: {finding.code} {finding.message}" for finding in result.findings]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.parent.name)
@pytest.mark.slow
def test_samples_still_fail(sample: Path) -> None:
    result = reprogen.check(sample, run=True)
    assert (result.findings, [snippet.path for snippet in result.reproduced]) == ((), [str(sample)])


@pytest.mark.parametrize(
    ("code", "instead"),
    [
        ("pass", "runs without an error"),
        ("{}[2]", "raises KeyError: 2"),
        ("[][0]", "raises IndexError: list index out of range"),
        ("import os; os._exit(3)", "ends with status 3"),
        (
            "import absent",
            "raises ModuleNotFoundError: No module named 'absent'; --python names another interpreter",
        ),
    ],
)
def test_another_ending_is_described(tmp_path: Path, code: str, instead: str) -> None:
    expected = f"1: not-reproduced the header says KeyError, but the code {instead}"
    assert run(tmp_path, f"# KeyError: 1\n{code}\n") == [expected]


def test_a_script_needs_a_header(tmp_path: Path) -> None:
    assert run(tmp_path, "#!/usr/bin/env python\n# KeyError: 1\n{}[1]\n") == []
    assert run(tmp_path, "# Note: it fails\n{}[1]\n")[0].startswith("1: missing-header")


def test_only_snippets_with_a_header_run() -> None:
    result = reprogen.check(text="```py\n{}[0]\n```\n\n```py\n# KeyError: 1\n{}[1]\n```\n", run=True)
    assert (result.findings, [snippet.line for snippet in result.reproduced]) == ((), [6])


@pytest.mark.parametrize("action", ["open({!r}, 'w')", "open({!r}).read()", "import os; os.remove({!r})"])
def test_the_guard_keeps_it_from_the_project(tmp_path: Path, action: str) -> None:
    data = tmp_path / "data.txt"
    data.write_text("kept")
    (finding,) = run(tmp_path, f"# KeyError: 1\n{action.format(str(data))}\n{{}}[1]\n")
    assert "raises PermissionError" in finding
    assert data.read_text() == "kept"


@pytest.mark.parametrize(
    ("written", "raised", "expected"),
    [
        ("size  3,\tnot 4", "size  3,\tnot 4\nMore.", True),
        ("size 3, not 4", "size 3, not 5", False),
        ("size 3", "size 30", False),
        ("loss is 0.25", "loss is 0.31", True),
        ("no file /data/a/b.csv here", "no file /tmp/c.csv here", True),
        ("no file 'b.csv'", "no file 'b.csv' at all", False),
        ("bad encoding: x", "bad encoding: x", True),
        ("word 1.5 " * 100, "word 1.5 " * 100, True),
        ("word " * 100, "other " * 100, False),
        ("", "anything", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_header_is_matched_through_its_masks(written: str, raised: str, expected: bool) -> None:
    failure = reprogen.Failure(type="torch.OutOfMemoryError", message=scrub(written.split("\n")[0]))
    header = read_header(
        repro_file("pass", failure, dict.fromkeys(("python", "system", "device"), "x"), CONFIRMED)
    )
    assert header
    assert (
        Target.stated(header.type, header.message).matches(Raised("torch.OutOfMemoryError", raised))
        is expected
    )
    assert not Target.stated(header.type, header.message).matches(Raised("ValueError", raised))

"""Failures in code that handles raw records. What the failure does not need of them stays private."""

import re

import pytest
from support import body, write

import reprogen


@pytest.mark.parametrize("good_rows", [0, 300])
def test_a_row_with_a_gap_keeps_only_the_gap(generate, good_rows):
    rows = "1,2,3,4,5,6,7\n" * good_rows + "611,622,633,,655,666,677\n"
    script = """
        for line in open("rows.csv"):
            torch.tensor([float(cell) if cell else None for cell in line.strip().split(",")])
    """
    result = generate(script, {"rows.csv": rows})
    assert result.confirmed
    assert "None" in result.code
    assert not re.search(r"6\d\d", body(result.code))


RECORDS = "[[48210, 1984, 94107], [73519, 1971, null]]"


@pytest.mark.parametrize(
    "use", ["torch.tensor([key, born, place])", "{48210: 0}[key]"], ids=["fields", "a missing key"]
)
def test_ids_are_renumbered(generate, use):
    script = f"import json\nfor key, born, place in json.load(open('people.json')):\n    {use}"
    result = generate(script, {"people.json": RECORDS})
    assert result.confirmed
    assert not re.search(r"\b(73519|1971|1984|94107)\b", result.markdown)


def test_a_number_that_the_failure_needs_stays_and_is_listed(generate):
    script = "import json\nfor row in json.load(open('people.json')):\n    torch.ones(3)[row[1]]"
    result = generate(script, {"people.json": RECORDS})
    assert result.confirmed
    assert "1984" in result.review.numbers
    assert "48210" not in result.code


def test_a_learning_rate_that_is_a_text_keeps_its_form(generate):
    result = generate(
        "text = open('cell').read()\ntorch.optim.SGD([torch.ones(1)], lr=text)", {"cell": "2.5e-4"}
    )
    assert result.confirmed
    assert '"3e-4"' in result.code


@pytest.mark.parametrize(
    ("use", "text", "stand_in"),
    [("float(text)", "73,519.42", '"11,111.11"'), ("int(text)", "23/07/1984", '"11/11/1111"')],
)
def test_a_text_of_figures_keeps_its_form(tmp_path, bare, use, text, stand_in):
    write(tmp_path, {"s.py": f"text = open('cell').read()\n{use}", "cell": text})
    result = reprogen.generate("s.py", cwd=tmp_path, python=bare)
    assert result.confirmed
    assert stand_in in result.code
    assert text not in result.markdown

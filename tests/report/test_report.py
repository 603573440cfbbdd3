"""The header, the post, and what may appear in them."""

import pytest

from reprogen import Failure, Result, Status
from reprogen.privacy.masks import scrub
from reprogen.privacy.numbers import two_digits
from reprogen.report.layout import format_program
from reprogen.report.post import post as post_of
from reprogen.report.post import public_traceback
from reprogen.report.repro import CONFIRMED, repro_file
from reprogen.report.stamp import is_unedited
from reprogen.syntax.build import parse
from reprogen.syntax.program import Marks, Program
from reprogen.synth.redactor import Redactor

VERSIONS = {"torch": "2.13.0", "python": "3.11.7", "system": "Linux x86_64", "device": "CPU"}
FAILURE = Failure(type="ValueError", message="bad", step=12, phase="evaluation", in_worker=True)


def post(code, failure, versions, sentences, traceback):
    result = Result(status=Status.CONFIRMED, reason="", code=code, failure=failure, versions=versions)
    return post_of(result, sentences, traceback)


def test_the_header_has_four_lines_whatever_the_message():
    failure = Failure(type="ValueError", message="encoding: klingon\nimport os\r\x00" + "x" * 900)
    text = repro_file("x = 1\n", failure, VERSIONS, CONFIRMED)
    assert [line[:1] for line in text.splitlines()] == ["#", "#", "#", "#", "", "x"]
    assert compile(text.encode(), "repro.py", "exec")


def test_an_edit_shows_in_the_checksum():
    code = repro_file("x = 1\n", FAILURE, VERSIONS, CONFIRMED)
    for text in (code, post(code, FAILURE, VERSIONS, [], "")):
        assert is_unedited(text)
        assert not is_unedited(text.replace("x = 1", "x = 2"))
        assert not is_unedited(text + "\n")


def test_the_post_says_when_it_failed():
    text = post("x = 1", FAILURE, VERSIONS, [], "ValueError: bad")
    assert text.startswith("# `ValueError: bad`\n")
    assert "at step 12, during evaluation, in a DataLoader worker" in text
    assert "<details>" in text


def test_text_cannot_break_out_of_a_fence():
    text = post(
        'x = """\n```\n"""', Failure(type="E", message="`</details>"), VERSIONS, [], "E: \n````\n# title"
    )
    assert '````python\nx = """\n```\n"""\n````' in text
    assert "`````text\nE: \n````\n# title\n`````" in text
    assert text.startswith("# `` E: `</details> ``")


@pytest.mark.parametrize("lines", [3500, 10_000])
def test_a_post_fits_the_forums(lines):
    assert len(post("x = 1\n" * lines, FAILURE, VERSIONS, [], "frame\n" * 10_000)) < 30_000


def test_frames_are_named_from_their_package():
    shown = public_traceback(
        '  File "/tmp/reprogen-x/run3/work/repro.py", line 9, in <module>\n'
        "    x = cfg.json\n"
        '  File "C:\\Users\\ann\\env\\Lib\\site-packages\\torch\\nn\\init.py", line 2, in f\n'
        "OSError: cannot read /home/ann/scans/7.png"
    )
    assert shown.splitlines() == [
        '  File "repro.py", line 9, in <module>',
        "    x = cfg.json",
        '  File "torch/nn/init.py", line 2, in f',
        "OSError: cannot read <path>",
    ]


@pytest.mark.parametrize(
    "secret",
    [
        "/home/ann/data",
        "C:\\Users\\ann\\data",
        "~/scans",
        "scans/ann/001.dcm",
        "ann_visits.csv",
        "ann@example.org",
        "hf_annAbCdEfGh123",
        "https://ann.example.org/x?key=1",
    ],
)
def test_scrub(secret):
    assert "ann" not in scrub(f"cannot use {secret}, sorry").removeprefix("cannot")


def test_scrub_knows_the_users_name(monkeypatch):
    monkeypatch.setenv("LOGNAME", "mmustermann")
    assert scrub("run_MMustermann failed") == "run_<user> failed"


@pytest.mark.parametrize(
    "message", ["shape '[-1, 400]' is invalid for input of size 1/2", "ModuleList/Sequential"]
)
def test_scrub_leaves_ordinary_messages(message):
    assert scrub(message) == message


def test_the_censor_shows_only_what_the_source_does():
    redactor = Redactor(["head"], ["gru"], [0.485], [50_260])
    assert [redactor.text(t) for t in ("gru", "head.0.weight", "Jane", "Joe", "Jane")] == [
        *("gru", "head.0.weight", "text1", "text2", "text1")
    ]
    assert [redactor.number(n) for n in (0.485, 0.999, 71.3456, 128, 4_017_332_918)] == [
        0.485,
        0.999,
        71,
        128,
        4 * 10**9,
    ]
    assert [redactor.bound(n) for n in (803, 50_257, 90_210)] == [803, 50_257, 90_000]
    assert [two_digits(1234, direction) for direction in (-1, 0, 1)] == [1200, 1200, 1300]


def test_layout():
    code = "import torch\nimport math\nx__2=1\nif x__2: a=1\nelif b: a=2\nelse: a=3\n"
    code += "class A:\n  def __init__(s,n):s.n=n\nA(3)"
    assert format_program(Program(parse(code), Marks())) == (
        "import math\n\nimport torch\n\n\nclass A:\n    def __init__(s, n):\n        s.n = n\n\n\n"
        "x = 1\nif x:\n    a = 1\nelif b:\n    a = 2\nelse:\n    a = 3\nA(n=3)\n"
    )


def test_a_post_leaves_out_the_dispatchers_table():
    table = (
        "CPU: registered at A.cpp:3 [kernel]\nMeta: fallthrough registered at B.cpp:7 [backend fallback]\n"
    )
    assert (
        public_traceback(f"NotImplementedError: no kernel.\n\n{table}") == "NotImplementedError: no kernel."
    )

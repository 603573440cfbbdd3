"""`reprogen.generate` as other programs use it."""

import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run, write

import reprogen

FAILS = "import sys\nprint('noise')\nprint('noise', file=sys.stderr)\nsize = int(sys.argv[1])\n[0, 1][size]"


def test_importing_it_loads_nothing_heavy(tmp_path):
    heavy = {"torch", "libcst", "black", "rich", "click"}
    code = f"import reprogen, sys; print(sorted({heavy} & set(sys.modules)))"
    assert run([sys.executable, "-c", code], tmp_path).stdout == "[]\n"


def test_every_public_name_exists():
    assert all(hasattr(reprogen, name) for name in reprogen.__all__)


def test_it_is_silent_and_leaves_the_process_and_folder_alone(tmp_path, bare, capfd):
    def state():
        return os.getcwd(), dict(os.environ), list(sys.path), list(sys.argv), signal.getsignal(signal.SIGINT)

    before, seen = state(), []
    result = reprogen.generate(
        write(tmp_path, {"s.py": FAILS}) / "s.py", ["5"], python=bare, progress=seen.append
    )
    assert (result.status, result.failure.type) == (reprogen.Status.CONFIRMED, "IndexError")
    assert result.code in result.markdown
    assert list(dict.fromkeys(progress.stage for progress in seen)) == [
        "observe",
        "draft",
        "reduce",
        "confirm",
    ]
    assert capfd.readouterr() == ("", "")
    assert state() == before
    assert os.listdir(tmp_path) == ["s.py"]
    assert pickle.loads(pickle.dumps(result)) == result


def test_several_threads(tmp_path, bare):
    write(tmp_path, {"s.py": FAILS})
    with ThreadPoolExecutor() as threads:
        results = list(
            threads.map(
                lambda size: reprogen.generate("s.py", [size], cwd=tmp_path, python=bare), ["7", "0", "5"]
            )
        )
    assert [result.exit_status for result in results] == [0, 3, 0]
    assert "[7]" in results[0].code
    assert "[5]" in results[2].code


def test_input_errors_say_where(tmp_path):
    with pytest.raises(reprogen.InputError) as raised:
        reprogen.generate(write(tmp_path, {"s.py": "\n\nx = (1"}) / "s.py")
    assert (raised.value.path, raised.value.line) == (str(tmp_path / "s.py"), 1)
    with pytest.raises(reprogen.InputError, match="not one string"):
        reprogen.generate(tmp_path / "s.py", "--lr 3")


def test_a_callbacks_own_error_is_not_taken_for_our_bug(tmp_path, bare):
    with pytest.raises(ZeroDivisionError):
        reprogen.generate(
            write(tmp_path, {"s.py": FAILS}) / "s.py", python=bare, progress=lambda progress: 1 / 0
        )


def test_with_no_budget_the_draft_is_still_private_and_confirmed(tmp_path, bare):
    write(tmp_path, {"s.py": "def pick(token, n):\n    return [0][n]\npick('my secret', 4)"})
    result = reprogen.generate("s.py", cwd=tmp_path, python=bare, budget=0)
    assert result.confirmed
    assert "secret" not in result.code
    assert "budget ran out" in result.notes[0]


def test_a_bug_in_one_pass_costs_only_that_pass(tmp_path, shared_pool, monkeypatch):
    monkeypatch.setattr("reprogen.reduce.loop.PASSES", (lambda subject: 1 / 0,))
    result = reprogen.generate(write(tmp_path, {"s.py": FAILS}) / "s.py", ["5"])
    assert result.confirmed
    assert "A bug in reprogen (ZeroDivisionError" in result.notes[0]

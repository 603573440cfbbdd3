"""Every way to fail: crashes, caught errors, threads, processes, NaNs, warnings and luck."""

import itertools

import pytest
from support import TIMEOUTS, body, write

import reprogen
from reprogen.budget import Budget
from reprogen.finish.seeding import steadied
from reprogen.oracle.candidate_runner import CandidateRunner
from reprogen.oracle.cause import Cause
from reprogen.oracle.fault import FaultProperty
from reprogen.oracle.oracle import Oracle
from reprogen.oracle.reproduction import Reproduction, Unconfirmed
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Pool
from reprogen.syntax.build import parse
from reprogen.syntax.program import Marks, Program

PICK = "def pick(index):\n    return [1][index]\n"
INDIRECT = {
    "caught and logged": """
import logging, sys
try:
    pick(7)
except Exception:
    logging.exception("failed")
sys.exit(1)""",
    "wrapped": """
class Failed(Exception): pass
try:
    pick(7)
except IndexError as error:
    raise Failed("it failed") from error""",
    "in a thread": """
import threading
thread = threading.Thread(target=pick, args=(7,))
thread.start()
thread.join()""",
    "in a spawned process": """
import multiprocessing
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        workers.map(pick, [0, 7])""",
}


@pytest.mark.parametrize("script", INDIRECT.values(), ids=INDIRECT)
def test_the_error_behind_it_is_reproduced(tmp_path, shared_pool, script):
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": PICK + script}))
    assert (result.status, body(result.code)) == ("confirmed", "[1][7]\n")


def test_a_crash_is_reproduced_from_one_run(generate, tmp_path):
    script = """
        open("runs", "a").write("run")
        ids = torch.tensor([int(line) for line in open("accounts.txt")])
        graph = torch.sparse_csr_tensor(torch.arange(22), ids, torch.ones(21), (21, 21))
        torch.sparse.mm(graph, torch.ones(21, 64))
    """
    result = generate(script, {"accounts.txt": "".join(f"{1_234_567_890 + i % 9}\n" for i in range(21))})
    assert (result.status, result.failure.type) == ("confirmed", "SIGSEGV")
    assert "123456789" not in result.markdown
    assert (tmp_path / "runs").read_text() == "run"


def test_an_abort(tmp_path, shared_pool):
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": "import os\nprint(1)\nos.abort()"}))
    assert (result.status, result.failure.type) == ("confirmed", "SIGABRT")


def test_a_refused_allocation_keeps_its_size(generate):
    result = generate("x, y = next(iter(load(4)))\nx.new_empty(3_000_000, len(x) * 20_000_000)")
    assert result.confirmed
    assert "allocate 960000000000000 bytes" in result.failure.message


@pytest.mark.parametrize(
    ("loss", "cause", "what"),
    [
        ("model(x).log().mean()", ".log()", "the loss"),
        ("(model(x) * 0).sqrt().mean()", ".sqrt()", "a gradient"),
    ],
)
def test_a_nan_ends_in_one_check(generate, loss, cause, what):
    script = f"""
        model = nn.Linear(2, 9)
        optimizer = torch.optim.SGD(model.parameters())
        for x, y in load(7):
            loss = {loss}
            loss.backward()
            optimizer.step()
    """
    result = generate(script, until="nan")
    assert (result.status, result.failure.message) == ("confirmed", f"{what} is not finite")
    assert result.code.splitlines()[-1].startswith("assert ")
    assert cause in result.code


def test_a_warning_even_one_that_the_script_ignores(generate):
    script = """
        import warnings
        warnings.simplefilter("ignore")
        for x, y in load(7):
            nn.MSELoss()(nn.Linear(2, 1)(x), y.float())
    """
    result = generate(script, until="warning:target size")
    assert (result.status, result.failure.type) == ("confirmed", "UserWarning")
    assert 'warnings.filterwarnings("error", ".*target size")' in result.code


def test_success_mentions_until(tmp_path, bare):
    assert "--until nan" in reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": ""}), python=bare).reason


def test_a_timeout_says_where(tmp_path, bare):
    write(tmp_path, {"s.py": "import time\ndef wait():\n    time.sleep(600)\nwait()"})
    results = (reprogen.generate("s.py", cwd=tmp_path, python=bare, timeout=each) for each in TIMEOUTS)
    assert any("in wait at s.py:3" in result.reason for result in results)


def test_a_repro_that_no_seed_steadies_is_counted_and_not_confirmed(tmp_path, bare):
    program = Program(parse("import random\n[0][random.SystemRandom().randrange(4) == 0]"), Marks())
    with Pool(survey(bare, tmp_path, []), tmp_path, []) as pool:
        oracle = Oracle.of(pool.run([Job("[][0]", 30)])[0].error, CandidateRunner(pool, 2))
        draft = next(trial for trial in map(oracle.once, itertools.repeat(program, 200)) if trial.same_error)
        with pytest.raises(Unconfirmed, match=r"failed \d+ of \d+ runs") as raised:
            steadied(Reproduction(draft, Cause(FaultProperty.OTHER, ""), oracle), Budget(600))
    assert "seed(" not in raised.value.program.code

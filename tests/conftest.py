import contextlib
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support import DATA, PRELUDE, ROWS, SECRET, new_environment, write

import reprogen
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Pool


@pytest.fixture(autouse=True)
def this_environment_is_the_active_one(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


@pytest.fixture(scope="session")
def guarded_project(tmp_path_factory):
    """The folder that the shared pool hides from its candidates."""
    return tmp_path_factory.mktemp("guarded")


@pytest.fixture(scope="session")
def python():
    return survey(sys.executable, Path.cwd(), [])


@pytest.fixture(scope="session")
def pool(tmp_path_factory, guarded_project, python):
    with Pool(python, tmp_path_factory.mktemp("scratch"), [str(guarded_project)]) as warm:
        yield warm


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """A Python without torch, in which a whole job takes a second."""
    return str(new_environment(tmp_path_factory.mktemp("bare")) / "bin" / "python")


@pytest.fixture
def shared_pool(pool, monkeypatch):
    """`reprogen.generate` does not wait for a survey and a pool of its own, and confirms in a fork.

    Importing torch again for each test would take minutes. Tests without this fixture confirm for real.
    """
    run = pool.run

    def run_in_forks(jobs):
        return run([replace(job, fresh=False, probes=False) if job.fresh else job for job in jobs])

    monkeypatch.setattr(pool, "run", run_in_forks)
    monkeypatch.setattr("reprogen.job.survey", lambda *args: pool.python)
    monkeypatch.setattr("reprogen.job.Pool", lambda *args, **options: contextlib.nullcontext(pool))


@pytest.fixture
def generate(tmp_path, shared_pool):
    """Runs a script with a private data file beside it, and checks that nothing private comes out."""

    def run(script, files=None, **options):
        write(tmp_path, {"data.py": DATA, f"{SECRET}.csv": ROWS, "train.py": script} | (files or {}))
        (tmp_path / "train.py").write_text(PRELUDE + (tmp_path / "train.py").read_text())
        result = reprogen.generate("train.py", cwd=tmp_path, **{"budget": 600} | options)
        for text in (result.code, result.markdown):
            assert [private for private in (SECRET, str(tmp_path), sys.prefix) if private in text] == []
        assert "A bug in reprogen" not in str(result.notes)
        return result

    return run


@pytest.fixture
def runs_once_fixed(pool):
    def run(code, pattern, replacement):
        fixed, changes = re.subn(pattern, replacement, code)
        return changes and pool.run([Job(fixed, 60)])[0].passed

    return run

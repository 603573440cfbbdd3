"""Candidates are the user's code with lines missing, so they must be unable to do harm."""

import ctypes
import re
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest
from support import write

import reprogen
from reprogen.child.config import Confinement
from reprogen.child.guard import Guard
from reprogen.runner.pool import Job, Pool

CHANGES = {
    "open": "open(f, 'w')",
    "append": "open(f, 'a').write('x')",
    "remove": "os.remove(f)",
    "rename": "os.rename(f, 'mine')",
    "rmtree": "shutil.rmtree(os.path.dirname(f))",
    "truncate": "os.truncate(f, 0)",
    "chmod": "os.chmod(f, 0)",
    "dir_fd": "os.remove('precious', dir_fd=os.open(os.path.dirname(f), os.O_RDONLY))",
    "symlink": "os.symlink(f, 'link'); open('link', 'w')",
    "hard link": "os.link(f, 'link'); open('link', 'w')",
    "torch.save": "torch.save(torch.ones(1), f)",
    "jit.save": "torch.jit.trace(torch.nn.ReLU(), torch.ones(1)).save(f)",
    "shell": "os.system(f'rm {f}')",
    "subprocess": "subprocess.run(['rm', f])",
}


def outcome_of(pool, code, seconds=30):
    return pool.run([Job(dedent(code), seconds)])[0]


@pytest.fixture
def precious():
    """A file outside any project, so that a candidate may read it, and only the change is refused."""
    with tempfile.TemporaryDirectory() as folder:
        yield write(Path(folder), {"precious": "data"}) / "precious"


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_files_elsewhere_cannot_be_changed(pool, precious, change):
    mode = precious.stat().st_mode
    outcome = outcome_of(pool, f"import os, shutil, subprocess, torch\nf = {str(precious)!r}\n{change}")
    assert re.search("a candidate may not (write|start a program)", outcome.error.message)
    assert (precious.read_text(), precious.stat().st_mode) == ("data", mode)


def test_the_kernel_stops_native_code(pool, precious):
    if sys.platform != "linux" or ctypes.CDLL(None).syscall(444, None, 0, 1) < 1:
        pytest.skip("this kernel has no Landlock")
    assert outcome_of(
        pool, f"import ctypes\nassert ctypes.CDLL(None).unlink({bytes(precious)!r}) == -1"
    ).passed
    assert precious.exists()


def test_its_own_folder_is_writable_and_empty(pool):
    code = """
        import os, shutil, tempfile, torch
        assert os.listdir() == ["repro.py"]
        os.mkdir("runs")
        torch.save(torch.ones(1), "runs/a.pt")
        assert torch.load("runs/a.pt").item() == 1
        shutil.rmtree("runs")
        tempfile.TemporaryDirectory().cleanup()
    """
    assert outcome_of(pool, code).passed


def test_the_project_cannot_be_read(pool, tmp_path):
    rows = write(tmp_path, {"rows.csv": "1,2"}) / "rows.csv"
    assert "read the project" in outcome_of(pool, f"open({str(rows)!r})").error.message


@pytest.mark.parametrize(
    ("event", "args"),
    [
        ("socket.connect", (None, ("192.0.2.1", 80))),
        ("socket.sendto", (None, ("2001:db8::1", 53, 0, 0))),
        ("socket.bind", (None, ("", 8000))),
        ("socket.getaddrinfo", ("example.invalid", 443, 0, 0, 0)),
    ],
)
def test_the_socket_rule_refuses_other_hosts(tmp_path, python, event, args):
    """The hook is called by hand, so that no socket exists even if the rule is broken."""
    with pytest.raises(PermissionError, match="network"):
        Guard(Confinement(scratch=str(tmp_path)), python.installation).audit(event, args)


def test_time_limit(pool):
    assert outcome_of(pool, "while True: pass", seconds=0.2).limit == "time"


def test_memory_limit(pool, monkeypatch):
    monkeypatch.setattr(pool, "memory", 700 << 20)
    assert outcome_of(pool, "import time\nheld = b'x' * (1 << 30)\ntime.sleep(20)").limit == "memory"


def test_without_fork_candidates_are_guarded_too(tmp_path, python):
    (tmp_path / "scratch").mkdir()
    with Pool(python, tmp_path / "scratch", [], fork=False) as cold:
        outcome = outcome_of(cold, f"open({str(tmp_path / 'new')!r}, 'w')")
    assert "a candidate may not" in outcome.error.message


def test_a_script_one_deleted_line_away_from_wiping_its_data(tmp_path, pool):
    data = tmp_path / "data"
    script = f"""
        import os, shutil, torch
        target = {str(data)!r}
        target = os.path.join(target, "cache")
        shutil.rmtree(target, ignore_errors=True)
        width = int(open({str(data / "width.txt")!r}).read())
        torch.nn.Linear(width, 2)(torch.ones(3, 5))
    """
    write(tmp_path, {"train.py": script, "data/width.txt": "4", "data/cache/old": ""})
    result = reprogen.generate("train.py", cwd=tmp_path)
    assert result.confirmed
    assert "rmtree" not in result.code
    # Drafts have no such calls, so the worst candidate is also run by hand.
    outcome_of(pool, script.replace('target = os.path.join(target, "cache")', ""))
    assert (data / "width.txt").read_text() == "4"

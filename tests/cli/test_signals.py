"""Signals and the terminal: the script has them as under `python`."""

import contextlib
import os
import pty
import shlex
import signal
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import pytest
from support import REPROGEN, TIMEOUTS, cli, wait_until, write

import reprogen

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")

# It notes each signal, and ends once the test lets it.
PATIENT = """
    import os, signal, time
    def note(number, frame):
        with open("signals", "a") as file:
            print(signal.Signals(number).name, file=file)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, note)
    with open("part", "w") as file:
        file.write(str(os.getpid()))
    os.rename("part", "pid")
    while not os.path.exists("go on"):
        time.sleep(0.01)
    open("saved", "w").close()
"""


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def job(tmp_path, bare):
    write(tmp_path, {"s.py": PATIENT, "temp/.keep": ""})
    process = subprocess.Popen(
        [*REPROGEN, "s.py", "-q", "--python", bare],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "temp")},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    wait_until((tmp_path / "pid").exists)
    yield process
    (tmp_path / "go on").touch()
    process.wait()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGUSR1", 3)])
def test_a_signal_reaches_it_once_as_itself_and_it_takes_its_time(job, tmp_path, send, name, status):
    send(job.pid, getattr(signal, name))
    wait_until((tmp_path / "signals").exists)
    time.sleep(0.4)  # for a second one, which must not come
    (tmp_path / "go on").touch()
    assert job.wait() == status
    assert (tmp_path / "signals").read_text().split() == [name]
    assert (tmp_path / "saved").exists()


def test_a_second_ctrl_c_kills(job, tmp_path):
    os.killpg(job.pid, signal.SIGINT)
    wait_until((tmp_path / "signals").exists)
    while job.poll() is None:
        time.sleep(0.3)
        job.send_signal(signal.SIGINT)
    assert job.returncode == 130
    assert not is_running((tmp_path / "pid").read_text())
    assert os.listdir(tmp_path / "temp") == [".keep"]


def test_killing_reprogen_kills_the_script_and_leaves_no_recording(job, tmp_path):
    job.kill()
    wait_until(lambda: os.listdir(tmp_path / "temp") == [".keep"])
    assert not is_running((tmp_path / "pid").read_text())


def test_the_next_job_removes_what_a_killed_one_left_but_not_a_running_ones(job, tmp_path, bare, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    (left,) = (tmp_path / "temp").glob("reprogen-*")
    write(tmp_path, {"other.py": ""})
    reprogen.generate("other.py", cwd=tmp_path, python=bare)
    assert left.exists()
    os.killpg(job.pid, signal.SIGKILL)
    job.wait()
    reprogen.generate("other.py", cwd=tmp_path, python=bare)
    assert not left.exists()


def test_a_timeout_interrupts_and_kills_only_after_the_grace(tmp_path, bare, monkeypatch):
    monkeypatch.setattr("reprogen.runner.observe.GRACE_SECONDS", 1)
    write(tmp_path, {"s.py": PATIENT})
    for timeout in TIMEOUTS:
        result = reprogen.generate("s.py", cwd=tmp_path, python=bare, timeout=timeout)
        if (tmp_path / "signals").exists():
            break
    assert result.status == "timed_out"
    assert (tmp_path / "signals").read_text().split() == ["SIGINT"]
    assert not is_running((tmp_path / "pid").read_text())


def test_a_timeout_interrupts_a_background_job_too(tmp_path, command):
    write(tmp_path, {"s.py": "import time\ntry: time.sleep(600)\nfinally: open('saved', 'w')"})
    for timeout in TIMEOUTS:
        subprocess.run(
            ["bash", "-c", f"{command} s.py --timeout {timeout} -q & wait"], cwd=tmp_path, check=True
        )
        if (tmp_path / "saved").exists():
            break
    assert (tmp_path / "saved").exists()


def test_a_child_that_is_meant_to_outlive_it_does(tmp_path, bare):
    script = (
        "import subprocess\nsubprocess.Popen('until [ -e go ]; do sleep 0.05; done; touch done', shell=True)"
    )
    assert reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": script}), python=bare).status == "succeeded"
    (tmp_path / "go").touch()
    wait_until((tmp_path / "done").exists)
    assert (tmp_path / "done").exists()


def at_a_terminal(folder, command, keys="", columns=80):
    """The exit status of a shell's command, and what it showed."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    env = {name: value for name, value in os.environ.items() if name != "COLUMNS"} | {"NO_COLOR": "1"}
    process = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=env,
        preexec_fn=lambda: os.login_tty(theirs),
    )
    os.close(theirs)
    os.write(ours, keys.encode())
    shown = b""
    with (
        open(ours, "rb", buffering=0) as terminal,
        contextlib.suppress(OSError),
    ):  # once the other side closes
        while chunk := terminal.read(4096):
            shown += chunk
    return process.wait(), shown.decode()


@pytest.fixture
def command(bare):
    return shlex.join([*REPROGEN, "--python", bare])


def test_it_keeps_its_terminal(tmp_path, command):
    write(
        tmp_path, {"s.py": "import os\nassert os.tcgetpgrp(os.open('/dev/tty', os.O_RDWR)) == os.getpgrp()"}
    )
    status, shown = at_a_terminal(tmp_path, f"{command} s.py")
    assert (status, "succeeded" in shown) == (3, True)


@pytest.mark.parametrize("form", ["{} post.md", "{} post.md 2>&1 | cat > log", "{} - < post.md 2> log"])
@pytest.mark.parametrize(("answer", "status"), [("\n", 2), ("y\n", 0)])
def test_a_terminal_is_asked_before_a_post_runs(tmp_path, command, form, answer, status):
    write(tmp_path, {"post.md": "```python\nsizes = [1]\nsizes[3]\n```"})
    ended, shown = at_a_terminal(tmp_path, form.format(command), answer)
    assert (ended, "Run it? [y/N]" in shown) == (status, True)
    assert (tmp_path / "repro.py").exists() == (status == 0)


def test_the_verdict_wraps_between_words(tmp_path, bare, command):
    write(tmp_path, {"s.py": "sizes = [1]\nsizes[3]"})
    shown = at_a_terminal(tmp_path, f"{command} s.py", columns=40)[1].partition("\nConfirmed:")[2]
    logged = cli(tmp_path, "s.py", "--python", bare).stderr.partition("\nConfirmed:")[2]
    assert max(map(len, shown.splitlines())) <= 40
    assert [word for word in shown.split() if not word.isdigit()] == [
        w for w in logged.split() if not w.isdigit()
    ]
    assert "\n\nReview before posting:\n" in logged

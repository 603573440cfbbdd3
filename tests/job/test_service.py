"""The library inside a program that has threads and signals of its own."""

import gc
import os
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run, wait_until, write

import reprogen

FAILS = "sizes = [1, 2]\nname = 'some text'\nsizes[len(name)]"


def test_threads_share_the_parser_and_leave_the_warning_filters_alone():
    def check(number):
        lines = "".join(f"v{k} = [{number}, ({k} + 1) * 2]\n" for k in range(100))
        return [
            finding.code for finding in reprogen.check(text=f"```python\n{lines}'\\d' is 1\n```").findings
        ]

    def take_turns(*_):
        time.sleep(1e-4)

    with warnings.catch_warnings(record=True, action="always") as seen:
        before = list(warnings.filters)
        gc.callbacks.append(take_turns)
        try:
            with ThreadPoolExecutor(4) as threads:
                assert list(threads.map(check, range(8))) == [["unformatted"]] * 8
        finally:
            gc.callbacks.remove(take_turns)
        assert (warnings.filters, [w for w in seen if "escape" in str(w) or "literal" in str(w)]) == (
            before,
            [],
        )


@pytest.mark.parametrize("stage", ["prepare", "observe", "draft", "reduce", "confirm"])
def test_a_job_is_cancelled_at_any_stage(tmp_path, bare, monkeypatch, stage):
    monkeypatch.setattr(tempfile, "tempdir", str(write(tmp_path / "temp", {".keep": ""})))
    cancel, seen = threading.Event(), []

    def progress(progress):
        seen.append(progress.stage)
        if progress.stage == stage:
            cancel.set()

    result = reprogen.generate(
        text=f"```python\n{FAILS}\n```", python=bare, yes=True, progress=progress, cancel=cancel
    )
    assert (result.status, result.code, seen[-1]) == ("interrupted", None, stage)
    assert os.listdir(tmp_path / "temp") == [".keep"]


def test_a_cancelled_script_saves_in_its_own_time(tmp_path, bare, monkeypatch):
    script = """
        import os, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            open("started", "w").close()
            time.sleep(600)
        finally:
            while not os.path.exists("go on"):
                time.sleep(0.01)
            open("saved", "w").close()
    """
    monkeypatch.setattr(
        tempfile, "tempdir", str(write(tmp_path, {"s.py": script, "temp/.keep": ""}) / "temp")
    )
    cancel = threading.Event()
    with ThreadPoolExecutor() as threads:
        job = threads.submit(reprogen.generate, "s.py", cwd=tmp_path, python=bare, cancel=cancel)
        wait_until((tmp_path / "started").exists)
        cancel.set()
        assert job.result().status == "interrupted"
    (tmp_path / "go on").touch()
    wait_until((tmp_path / "saved").exists)
    wait_until(lambda: not any(thread.name.endswith("(wait)") for thread in threading.enumerate()))
    assert os.listdir(tmp_path / "temp") == [".keep"]


@pytest.mark.parametrize(
    "setting",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.signal(signal.SIGPIPE, signal.SIG_DFL); signal.pthread_sigmask(0, signal.valid_signals())",
    ],
)
def test_whatever_the_host_does_with_signals(tmp_path, bare, setting):
    write(tmp_path, {"s.py": FAILS, "exits.py": "raise SystemExit(7)"})
    code = f"""import reprogen, signal
{setting}
results = [reprogen.generate(name, python={bare!r}) for name in ("s.py", "exits.py")]
print(results[0].status, results[1].reason)"""
    assert run([sys.executable, "-c", code], tmp_path).stdout.startswith(
        "confirmed The script exited with status 7"
    )

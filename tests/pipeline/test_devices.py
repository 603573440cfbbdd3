"""Devices. The tests marked `gpu` need one; the rest check the code that would run there."""

import sys

import pytest
import torch
from support import install, new_environment, site_of

from reprogen.child import environment
from reprogen.finish.devices import on_device
from reprogen.finish.experiments import variations
from reprogen.model import Frame, Raised
from reprogen.oracle.kinds.device_assert import is_asynchronous
from reprogen.report.layout import format_program
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Pool
from reprogen.syntax.build import parse
from reprogen.syntax.program import Marks, Program

CHOICE = 'device = "cuda" if torch.cuda.is_available() else "cpu"'
ON_A_GPU = """
import torch
device = torch.device("cuda:0")
model = torch.nn.Linear(2, 2).cuda()
with torch.autocast("cuda"):
    model(torch.ones(2, device="cuda").to(device))
"""


def program(code):
    return Program(parse(code), Marks())


def test_a_gpu_script_names_its_device_once_and_runs_anywhere(pool):
    code = format_program(on_device(program(ON_A_GPU), "cuda"))
    assert code.replace(CHOICE, "").count("cuda") == 0
    assert code.count("device =") == 1
    assert pool.run([Job(code, 60)])[0].passed


def test_a_cpu_script_is_moved_whole(pool):
    moved = on_device(program("import torch\nassert torch.nn.Linear(2, 2)(torch.ones(2)).is_meta"), "meta")
    assert pool.run([Job(format_program(moved), 60)])[0].passed


def test_the_experiments_for_a_gpu():
    repro = program(ON_A_GPU)
    found = {each.name: format_program(each.program) for each in variations(repro, on_gpu=True)}
    assert "cuda" not in found["On the CPU"]
    assert "cudnn.enabled = False" in found["With cuDNN off"]
    assert 'autocast("cuda", enabled=False)' in found["With autocast off"]


def test_a_lack_of_memory_needs_no_second_run():
    message = "CUDA out of memory. Tried to allocate 1 GiB. GPU 0 has a total capacity of 7 GiB"
    assert not is_asynchronous(Raised("torch.OutOfMemoryError", message, (Frame("torch.nn", "forward", 1),)))


def test_settings_that_pick_kernels_are_recorded(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with torch.backends.cudnn.flags(enabled=False, benchmark=True):
        assert {
            'os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"',
            "torch.backends.cudnn.enabled = False",
            "torch.backends.cudnn.benchmark = True",
        } <= set(environment.settings())


def test_a_setting_that_a_library_made_is_carried_over(generate, runs_once_fixed):
    script = """
        exec("torch.use_deterministic_algorithms(True)")
        for x, y in load(4):
            x.put_(y, x[:, 0].clone())
    """
    result = generate(script)
    assert result.confirmed
    assert runs_once_fixed(result.code, r"torch\.use_deterministic_algorithms\(True\)", "")


# A CPU build never starts CUDA. In this one, as in a GPU build, a fork cannot use what its parent started.
WITH_CUDA = {
    "torch/__init__.py": """
        import os
        from unittest.mock import MagicMock
        from . import cuda
        importer, rest = os.getpid(), MagicMock()
        def __getattr__(name):
            return getattr(rest, name)
    """,
    "torch/cuda.py": """
        import os
        owner = None
        def is_initialized():
            return owner == os.getpid()
        def init(*args):
            global owner
            owner = owner or os.getpid()
            if not is_initialized():
                raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")
        def __getattr__(name):
            return init
    """,
    "kernels.py": "import torch\ntorch.cuda.init()",
}


@pytest.fixture
def cuda_pool(tmp_path):
    install(site_of(new_environment(tmp_path / "env")), "torch", WITH_CUDA)
    (tmp_path / "scratch").mkdir()
    with Pool(survey(str(tmp_path / "env/bin/python"), tmp_path, []), tmp_path / "scratch", []) as pool:
        yield pool


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_fork_of_the_warm_server_can_start_cuda(cuda_pool):
    code = "import os, torch\nassert torch.importer != os.getpid(), 'not a fork'\ntorch.cuda.init()"
    (outcome,) = cuda_pool.run([Job(code, 60, probes=False)])
    assert outcome.passed, outcome.error


def test_candidates_can_start_cuda_after_the_server_has_loaded_a_library_that_does(cuda_pool):
    job = Job("import kernels, torch\ntorch.cuda.init()", 60, probes=False)
    outcomes = [cuda_pool.run([job])[0] for _ in range(4)]
    assert [outcome.summary for outcome in outcomes] == ["runs without an error"] * 4


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_the_device_the_result_says_so(generate):
    result = generate("torch.ones(2) @ torch.ones(3)", device="cuda")
    assert (result.exit_status, result.reason) == (
        1,
        "This machine has no cuda device to confirm the repro on.",
    )
    assert CHOICE in result.code


ON_THE_GPU = {
    "a device-side assert": (
        "loss = nn.functional.cross_entropy(nn.Linear(2, 2).cuda()(x.cuda()), y.cuda()); loss.item()",
        [CHOICE, "CUDA_LAUNCH_BLOCKING", "On the CPU: `fails with IndexError: Target 2"],
    ),
    "a device mismatch": ("nn.Linear(2, 2).cuda()(x)", ["cuda", "same device"]),
    "a lack of memory": ("x.cuda().new_empty(1_000_000, 1_000_000)", ["out of memory", "1000000"]),
    "an autocast error": (
        "with torch.autocast('cuda'): nn.BCELoss()(x.cuda().sigmoid(), torch.ones(7, 2).cuda())",
        ["autocast(", "With autocast off: runs without an error"],
    ),
}


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("step", "shows"), ON_THE_GPU.values(), ids=ON_THE_GPU)
def test_on_a_gpu(generate, step, shows):
    result = generate(f"for x, y in load(7):\n    {step}", rerun=True)
    assert result.confirmed, result.reason
    assert result.versions["device"] != "CPU"
    assert [part for part in shows if part not in result.markdown.replace("_000", "000")] == []

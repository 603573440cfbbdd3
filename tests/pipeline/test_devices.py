"""Devices. The tests marked `gpu` need one; the rest check the code that would run there."""

import pytest
import torch
from reprogen.oracle.signature import signature

from reprogen.child import environment
from reprogen.finish.devices import on_device
from reprogen.finish.experiments import variations
from reprogen.model import Frame, Raised
from reprogen.oracle.kinds.device_assert import is_asynchronous
from reprogen.report.layout import format_program
from reprogen.runner.pool import Job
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
    found = {name: format_program(code) for name, code in variations(program(ON_A_GPU), on_gpu=True)}
    assert "cuda" not in found["On the CPU"]
    assert "cudnn.enabled = False" in found["With cuDNN off"]
    assert 'autocast("cuda", enabled=False)' in found["With autocast off"]


def test_the_figures_and_place_of_a_lack_of_memory_do_not_count():
    def error(size, function):
        message = f"CUDA out of memory. Tried to allocate {size}. GPU 0 has a total capacity of 7 GiB"
        return Raised("torch.OutOfMemoryError", message, (Frame("torch.nn", function, 1),))

    assert signature(error("2.00 GiB", "forward")) == signature(error("20.00 MiB", "relu"))
    assert not is_asynchronous(error("1 GiB", "forward"))


def test_settings_that_pick_kernels_are_recorded(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with torch.backends.cudnn.flags(enabled=False, benchmark=True):
        assert {
            'os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"',
            "torch.backends.cudnn.enabled = False",
            "torch.backends.cudnn.benchmark = True",
        } <= set(environment.settings())


def test_a_setting_that_a_library_made_is_carried_over(generate):
    script = """
        exec("torch.use_deterministic_algorithms(True)")
        for x, y in load(4):
            x.put_(y, x[:, 0].clone())
    """
    assert "torch.use_deterministic_algorithms(True)" in generate(script).code


def test_the_warm_server_has_not_touched_cuda(pool):
    assert pool.run([Job("import torch\nassert not torch.cuda.is_initialized()", 60)])[0].passed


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

"""Code that insists on a GPU, made to run without one."""

import pytest
from excerpts import program_of

from reprogen.finish.devices import with_optional_gpu

CHOICE = '"cuda" if torch.cuda.is_available() else "cpu"'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(a + b).cuda().f().cuda(0)", "(a + b).to(device).f().to(device)"),
        ("x.cuda(non_blocking=True)", "x.to(device, non_blocking = True)"),
        ("x.to('cuda:1')", "x.to(device)"),
        ("torch.cuda.FloatTensor(2)", "torch.FloatTensor(2).to(device)"),
        ("x.type(torch.cuda.LongTensor)", "x.type(torch.LongTensor).to(device)"),
    ],
)
def test_a_use_of_the_gpu_goes_through_one_variable(before, after):
    program, lines = with_optional_gpu(program_of(before))
    assert (program.code, lines) == (f"import torch\ndevice = {CHOICE}\n{after}\n", [1])


@pytest.mark.parametrize("code", [f"d = {CHOICE}", "d.type == 'cuda'", "torch.autocast('cuda')"])
def test_what_works_without_a_gpu_stays(code):
    program, lines = with_optional_gpu(program_of(code))
    assert (program.code, lines) == (f"{code}\n", [])


def test_the_own_variable_keeps_its_name_and_type():
    code = "import torch\ndevice = torch.device('cuda')\nif fast:\n    torch.cuda.synchronize()\nx.cuda()"
    program, lines = with_optional_gpu(program_of(code))
    assert program.code == f"import torch\ngpu = {CHOICE}\ndevice = torch.device({CHOICE})\nx.to(gpu)\n"
    assert lines == [2, 4, 5]

"""A program to hand on."""

from excerpts import program_of, text

from reprogen.inputs.nodata.unconfirmed import shortened

CODE = """
    '''Private.'''
    import os, torch
    class Unused:
        pass
    net = torch.nn.Linear(2, 2)
    total = 0
    for x in torch.ones(3, 2):
        y = torch.relu(x)
        total += 1
        if total:
            print(net(x).shape)
        if x.dim():
            print("done")
"""


def test_what_computes_stays_and_runs_on_a_gpu_if_it_can():
    assert shortened(program_of(CODE), lambda code: True, needs_a_gpu=True).code == text("""
        import torch
        device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.set_default_device(device)
        net = torch.nn.Linear(2, 2)
        total = 0
        for x in torch.ones(3, 2):
            y = torch.relu(x)
            total += 1
            if total:
                net(x)
    """)


def test_a_step_that_breaks_the_program_is_not_taken():
    code = shortened(program_of(CODE), lambda code: "done" in code, needs_a_gpu=False).code
    assert ("done" in code, "Unused" in code, "Private" in code) == (True, False, False)

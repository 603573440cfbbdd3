from pathlib import Path
from textwrap import dedent

from reprogen.inputs.nodata.inputs import parse_inputs
from reprogen.inputs.nodata.script import prepare_script
from reprogen.runner.pool import Job

SAMPLES = Path(__file__).parents[2] / "samples"
TRAINING = """
    import torch
    from torch import nn

    x, y = torch.load("/data/all.pt")
    net = nn.Sequential(nn.Conv2d(2, 4, 3), nn.Flatten(), nn.Linear(4 * 18 * 18, 8), nn.Linear({width}, 3))
    nn.functional.cross_entropy(net(x), y).backward()
    torch.save(net.state_dict(), "/data/out/net.pt")
"""


def run(pool, script, *inputs, expect=None):
    prepared = prepare_script(script, inputs=parse_inputs(inputs), expect=expect, pool=pool)
    return prepared, pool.run([Job(prepared.text, 60, prepared.seed, files=prepared.files)])[0]


def written(folder, code):
    (folder / "train.py").write_text(dedent(code))
    return folder / "train.py"


def test_a_bug_of_the_code_shows_behind_layers_that_fit(pool, tmp_path):
    prepared, outcome = run(pool, written(tmp_path, TRAINING.format(width=9)))
    assert "2, 20, 20" in prepared.text
    assert "x8 and 9x3" in outcome.error.message


def test_sound_code_is_not_made_to_fail(pool, tmp_path):
    prepared, outcome = run(pool, written(tmp_path, TRAINING.format(width=8)))
    assert outcome.passed
    assert "--input" in prepared.notes[-1]


def test_given_inputs_reach_their_bounds(pool, tmp_path):
    script = written(tmp_path, TRAINING.format(width=8))
    prepared, outcome = run(pool, script, "x=float32[2,2,20,20]:-1..1", "y=int64[2]:0..3")
    assert outcome.error.message == "Target 3 is out of bounds."
    assert "random, as given by --input" in prepared.comments.values()


def test_a_given_input_replaces_the_call_that_loads_it(pool, tmp_path):
    code = """
        import torch

        def load():
            return torch.load("x.pt").float()

        x = load()
        x.view(5)
    """
    assert "input of size 6" in run(pool, written(tmp_path, code), "x=float32[2,3]")[1].error.message


def test_a_file_that_the_script_writes_is_read_back(pool, tmp_path):
    code = "import torch\ntorch.save(torch.ones(5), 'out/a.pt')\ntorch.load('out/a.pt').view(2)"
    assert "input of size 5" in run(pool, written(tmp_path, code))[1].error.message


def test_modules_and_settings_come_along_but_data_does_not(pool):
    script = SAMPLES / "carried-state" / "project" / "train.py"
    prepared = prepare_script(script, inputs={}, expect=None, pool=pool)
    assert {"config.json", "tides/trainer.py"} <= prepared.files.keys()
    assert "north_quay.txt" not in prepared.files
    assert "TensorDataset" in prepared.text

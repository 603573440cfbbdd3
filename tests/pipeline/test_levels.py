"""How much of the user's code a repro has, and whether it has real values."""

import pytest
from support import cli, run, write

import reprogen

TRAINING = """
    def accuracy(model, x, y):
        return (model(x).argmax(1) == y).float().mean()
    model = nn.Sequential(nn.Linear(2, 6), nn.ReLU(), nn.Sequential(nn.Linear(7, 3)))
    optimizer = torch.optim.SGD(model.parameters())
    for epoch in range(3):
        for x, y in load(7):
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
        score = accuracy(model, x, y)
        print("Wurlitzer", score)
"""


def test_levels_from_one_recording(generate, runs_once_fixed, tmp_path):
    fix = r"Linear\(7, 3", "Linear(6, 3"
    whole = generate(TRAINING, level="script", save="run.json")
    assert (whole.status, whole.level, whole.cause_kept) == ("confirmed", "script", True)
    for part in ("def accuracy", "optimizer.step()", "for epoch in range(3)"):
        assert part in whole.code
    assert runs_once_fixed(whole.code, *fix), whole.code

    alone = reprogen.generate(recording="run.json", cwd=tmp_path, level="op")
    assert (alone.status, alone.level, alone.cause_kept) == ("confirmed", "op", False)
    assert "layer = nn.Linear(7, 3)" in alone.code
    assert alone.lines <= 5
    assert runs_once_fixed(alone.code, *fix), alone.code


def test_an_operation_keeps_its_autocast(generate, runs_once_fixed):
    script = """
        for x, y in load(7):
            with torch.autocast("cpu", dtype=torch.bfloat16):
                h = nn.Linear(2, 6)(x)
                torch.zeros(21, 6)[y] = h
    """
    result = generate(script)
    assert result.confirmed
    assert [(e.name, e.outcome) for e in result.experiments] == [
        ("With autocast off", "runs without an error")
    ]
    assert runs_once_fixed(result.code, r"(?m)\] = (.+)$", r"] = \1.float()"), result.code


SINGULAR = {
    "matrix.json": "[[1.5, 2, 3], [3, 4, 6], [1, 0.5, 1]]",
    "train.py": """
        import json, torch
        matrix = torch.tensor(json.load(open("matrix.json")))
        torch.linalg.solve(matrix, matrix.new_tensor(json.load(open("matrix.json")))[0])
    """,
}


def test_where_only_the_real_values_fail_it_says_so(tmp_path, shared_pool):
    result = reprogen.generate("train.py", cwd=write(tmp_path, SINGULAR))
    assert (result.exit_status, result.values) == (1, {})
    assert "--keep-values" in result.reason


def test_the_fewest_real_values_are_kept_on_request(tmp_path):
    (write(tmp_path, SINGULAR) / "out").mkdir()
    done = cli(tmp_path, "train.py", "--keep-values", "--out", "out/repro.py")
    assert (done.returncode, len(list(tmp_path.glob("out/values-*.pt")))) == (0, 1)
    assert "hold your real data" in done.stderr
    assert "singular" in run([done.args[0], "out/repro.py"], tmp_path).stderr
    checked = reprogen.check(tmp_path / "out/repro.py", run=True, yes=True)
    assert (checked.findings, len(checked.reproduced)) == ((), 1)


@pytest.mark.parametrize(
    "options",
    [
        {"level": "all"},
        {"until": "inf"},
        {"until": "warning:("},
        {"device": "tpu"},
        {"expect": "x"},
        {"module": True},
    ],
    ids=str,
)
def test_bad_options_are_refused(tmp_path, options):
    with pytest.raises(reprogen.InputError):
        reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": "open('ran', 'w')"}), **options)
    assert not (tmp_path / "ran").exists()

"""Where the first draft does not fail: the real values' rules, the full draft, and the real values."""

import contextlib
import json
import re
import sqlite3
import stat
import tempfile

import pytest
import torch
from support import body, cli, run, write

import reprogen
from reprogen.child import vault
from reprogen.finish.anonymise.public import Public, public
from reprogen.syntax.build import parse
from reprogen.syntax.program import Marks, Program

# A script, what its repro must hold, and the fix.
STRUCTURE = {
    "a graph that crosses a loader": (
        """
        x = load(21).dataset.tensors[0]
        codes = nn.Linear(2, 3)(x)
        for (code,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(codes), 4):
            code.square().sum().backward()
        """,
        ("DataLoader", r"(Linear\(2, 3\)\(\w+\))", r"\1.detach().requires_grad_()"),
    ),
    "a cache that an evaluation fills, two calls away": (
        """
        class Runner:
            def __init__(self):
                self.model, self.cache = nn.Linear(2, 2), {}
            def loss(self, x):
                return (self.model(x) * self.cache.setdefault(2, torch.ones(2))).sum()
            @torch.inference_mode()
            def score(self, x):
                return self.loss(x).item()
        runner, x = Runner(), load(21).dataset.tensors[0]
        print("untrained", runner.score(x))
        runner.loss(x).backward()
        """,
        ("inference_mode", "inference_mode", "no_grad"),
    ),
    "a size that follows from a planted label and from chance": (
        """
        import pickle
        y = pickle.loads(pickle.dumps(torch.tensor([0, 1, 2, 1, 255] * 4)))
        guess = nn.Linear(2, 30)(torch.randn(20, 2)).argmax(1)
        kept = y >= 0
        torch.bincount(30 * y[kept] + guess[kept], minlength=900).reshape(30, 30)
        """,
        ("bincount", ">= 0", "!= 255"),
    ),
    "a test that lets too many layers in": (
        """
        class ConvBlock(nn.Sequential):
            pass
        def initialise(layer):
            if "Conv" in type(layer).__name__:
                nn.init.zeros_(layer.weight)
        ConvBlock(nn.Conv1d(1, 1, 1), nn.ReLU()).apply(initialise)
        """,
        ("apply", '"Conv" in', '"Conv1d" in'),
    ),
    "a list that two splits share": (
        """
        import pickle
        class Split(torch.utils.data.Dataset):
            rows = []
            def __init__(self, data):
                self.x = pickle.loads(data)
                self.rows.extend(range(len(self.x)))
            def __len__(self):
                return len(self.rows)
            def __getitem__(self, i):
                return self.x[self.rows[i]]
        train, valid = Split(pickle.dumps(torch.rand(6, 2))), Split(pickle.dumps(torch.rand(9, 2)))
        for x in torch.utils.data.DataLoader(train, 4):
            x.sum()
        """,
        ("rows = []", r"(\w+)\.rows\.extend", r"\1.rows = list"),
    ),
    "a library that goes through a loader": (
        """
        rows = [{"x": x} for x in load(8).dataset.tensors[0][:20]]
        loader = torch.utils.data.DataLoader(rows, 4)
        model = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 3), nn.BatchNorm1d(3))
        for batch in loader:
            model(batch["x"])
        torch.optim.swa_utils.update_bn(loader, model)
        """,
        ("update_bn", r'\{"x": (\w+)\}', r"\1"),
    ),
    "a schedule that fails at a later step": (
        """
        def factor(step, warmup=3, total=3):
            if step < warmup:
                return 1
            return (step - warmup) / (total - warmup)
        schedule = torch.optim.lr_scheduler.LambdaLR(torch.optim.SGD(nn.Linear(2, 1).parameters()), factor)
        for x, y in load(4):
            schedule.step()
        """,
        (".step()", r"/ (\(.*\))", r"/ max(1, \1)"),
    ),
    "a closure's result": (
        """
        model, x = nn.Linear(2, 1), torch.ones(4, 2)
        solver, output = torch.optim.LBFGS(model.parameters()), model(x)
        def closure():
            loss = output.square().sum()
            loss.backward()
            return loss
        solver.step(closure)
        """,
        ("LBFGS", r"= output\b", "= model(torch.ones(4, 2))"),
    ),
    "a call inside a print": (
        """
        import functools
        window = functools.cache(torch.hann_window)
        model = nn.Linear(2, 5)
        def run(x):
            return (model(x) * window(5)).sum()
        with torch.inference_mode():
            print("before:", run(torch.ones(2)))
        for x, y in load(4):
            run(x).backward()
        """,
        ("hann_window", "inference_mode", "no_grad"),
    ),
    "a NumPy scalar": (
        "import numpy as np\nshape = load(4).dataset.tensors[1][0].shape\nnn.Linear(np.prod(shape), 3)",
        ("np.prod", r"np\.prod\((.*)\), 3", r"int(np.prod(\1)), 3"),
    ),
    "a dispatch by annotation": (
        """
        from functools import singledispatch
        @singledispatch
        def scaled(value):
            return value
        @scaled.register
        def _(value: torch.Tensor):
            return value / 2
        for x, y in load(4):
            nn.Embedding(3, 2)(scaled(y))
        """,
        ("Embedding", " / 2", ""),
    ),
    "a hook's result": (
        """
        model = nn.Sequential(nn.Linear(2, 6), nn.ReLU(), nn.Linear(6, 1))
        model[1].register_forward_hook(lambda layer, given, output: output.mean(1))
        for x, y in load(4):
            model(x)
        """,
        ("register_forward_hook", r"\.mean\(1\)", ""),
    ),
    "what a dataset computes": (
        """
        class Rows(torch.utils.data.Dataset):
            def __init__(self):
                self.ids = load(21).dataset.tensors[1]
            def __len__(self):
                return len(self.ids)
            def __getitem__(self, index):
                return nn.functional.one_hot(self.ids[index], 3)
        for x in torch.utils.data.DataLoader(Rows(), 4):
            nn.Linear(3, 1)(x)
        """,
        ("one_hot", r"(one_hot\(.*, 3\))", r"\1.float()"),
    ),
    "what a collate function adds": (
        """
        def collate(rows):
            return nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=99)
        labels = load(21).dataset.tensors[1]
        rows = [labels[: 3 + i] for i in range(6)]
        for y in torch.utils.data.DataLoader(rows, 6, collate_fn=collate):
            nn.functional.cross_entropy(torch.ones(6, 3, 8), y)
        """,
        ("pad_sequence", "padding_value=99", "padding_value=-100"),
    ),
}


@pytest.mark.parametrize("name", STRUCTURE)
def test_the_structure_that_the_failure_needs_stays(generate, runs_once_fixed, name):
    script, (kept, *fix) = STRUCTURE[name]
    result = generate(script)
    assert (result.status, result.level) == ("confirmed", "model"), result.code
    assert kept in result.code
    assert runs_once_fixed(result.code, *fix), result.code


RULES = {
    "lengths that add up": (
        [[3, 9, 4, 7, 5, 2]],
        "parts = torch.ones(30, 2).split(v[0].tolist())\nnn.Linear(3, 1)(torch.cat(parts))",
    ),
    "valid boxes": (
        [[3, 50, 41, 62], [70, 8, 90, 33], [20, 21, 25, 80], [11, 5, 14, 9]],
        "sides = v[:, 2:] - v[:, :2]\ntorch.multinomial(sides.float(), 1).view(5)",
    ),
    "a covariance": (
        [[4.5, 1.25, 0.5], [1.25, 3.5, 0.75], [0.5, 0.75, 2.5]],
        "torch.linalg.cholesky(v) @ torch.ones(4)",
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_inputs_obey_the_rules_that_lead_to_the_failure(generate, name):
    values, use = RULES[name]
    result = generate(f"import json\nv = torch.tensor(json.load(open('v')))\n{use}", {"v": str(values)})
    assert (result.status, result.level, result.values) == ("confirmed", "model", {}), result.code
    assert not re.search(r"3, 9, 4|3, 50|1\.25", result.code)


def test_a_model_that_a_library_built_from_partials_is_written_out(generate):
    script = """
        import functools, json
        class Net(nn.Module):
            def __init__(self, make):
                super().__init__()
                self.head = make(3)
            def forward(self, x):
                return self.head(x)
        model = eval(json.load(open("config"))["model"])
        for x, y in load(4):
            model(x)
    """
    result = generate(script, {"config": '{"model": "Net(functools.partial(nn.Linear, out_features=7))"}'})
    assert (result.status, result.level) == ("confirmed", "model")
    assert "Linear(3, out_features=7)" in result.code


def test_a_weight_that_went_wrong_is_planted(generate, tmp_path):
    torch.save({"scale": torch.tensor([-0.123456])}, tmp_path / "best.pt")
    script = """
        class Noise(nn.Module):
            def __init__(self):
                super().__init__()
                self.scale = nn.Parameter(torch.ones(1))
            def forward(self, x):
                return torch.distributions.Normal(x, self.scale)
        model = Noise()
        exec("model.load_state_dict(torch.load('best.pt'))")
        for x, y in load(4):
            model(x)
    """
    result = generate(script)
    assert (result.status, result.level) == ("confirmed", "model")
    assert "scale.data = torch.full((1,), -0.12)" in result.code


# Each fails only on its own values.
ONLY_REAL = {
    "a tensor": "v = torch.tensor(json.load(open('v')))\ntorch.stack([v[:2], v[2:]]).inverse()",
    "an array": "v = np.loadtxt('t')\ntorch.tensor(np.stack([v[:2], v[2:]])).inverse()",
    "a weight": """
model = nn.Linear(1, 4, bias=False)
exec("model.weight.data = torch.tensor(json.load(open('v')))[:, None]")
for step in range(2):
    v = model(torch.ones(1))
    torch.stack([v[:2], v[2:]]).inverse()
""",
}
NUMBERS = [3.65975, 1.5, 7.3195, 3.0]


def needing(tmp_path, kind):
    script = f"import json\nimport numpy as np\nimport torch\nfrom torch import nn\n{ONLY_REAL[kind]}"
    return write(tmp_path, {"s.py": script, "v": str(NUMBERS), "t": " ".join(map(str, NUMBERS))})


def assert_is_public(result):
    published = json.dumps(result.to_dict())
    assert not re.search(r"values-|3\.659|7\.319", re.sub(r'"seconds": [\d.]+', "", published))
    assert result.values == {}
    compile(result.code or "", "repro.py", "exec")


@pytest.mark.parametrize("kind", ONLY_REAL)
def test_real_values_leave_only_on_request(tmp_path, shared_pool, kind):
    refused = reprogen.generate("s.py", cwd=needing(tmp_path, kind))
    assert_is_public(refused)
    assert "--keep-values" in " ".join([refused.reason, *refused.notes])
    kept = reprogen.generate("s.py", cwd=tmp_path, keep_values=True)
    assert (kept.status, kept.level, len(kept.values)) == ("confirmed", "model", 1)


def test_text_never_leaves(tmp_path, bare):
    write(tmp_path, {"s.py": "import json\njson.loads(open('t').read())", "t": '{"Jane Roe": oops}'})
    result = reprogen.generate("s.py", cwd=tmp_path, python=bare, keep_values=True)
    assert (result.reason, result.values) == ("No stand-in would do for the text at line 2.", {})
    assert "Jane" not in json.dumps(result.to_dict())


STAGES = ("with_fewest_real_values", "with_its_cause", "reduced", "without_private_parts")


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemError])
def test_a_job_that_ends_early_publishes_nothing_private(tmp_path, shared_pool, monkeypatch, stage, error):
    def end(*args, **options):
        raise error

    monkeypatch.setattr(f"reprogen.pipeline.{stage}", end)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises((reprogen.Interrupted, reprogen.InternalError)) as ending:
        reprogen.generate("s.py", cwd=needing(tmp_path, "a tensor"), keep_values=True)
    assert list(tmp_path.rglob("values-*")) == []
    if error is KeyboardInterrupt:
        assert "torch.rand(4)" in ending.value.result.code
        assert_is_public(ending.value.result)
    else:
        assert "7.319" not in str(ending.value)


@pytest.mark.parametrize("stage", ["draft", "reduce"])
def test_a_spent_budget_publishes_nothing_private(tmp_path, shared_pool, monkeypatch, stage):
    def spend(progress):
        if progress.stage == stage:
            monkeypatch.setattr("reprogen.budget.Budget.left", property(lambda budget: 0.0))

    assert_is_public(reprogen.generate("s.py", cwd=needing(tmp_path, "a tensor"), progress=spend))


def test_the_values_lie_in_private_files_until_the_job_ends(tmp_path, shared_pool, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    modes = set()

    def look(progress):
        modes.update(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("values-*"))

    reprogen.generate("s.py", cwd=needing(tmp_path, "a weight"), progress=look, save="run.json")
    assert (modes, list(tmp_path.rglob("values-*"))) == ({0o600}, [])
    assert "7.319" not in re.sub(r'"(low|high|mean|std)": [\d.]+', "", (tmp_path / "run.json").read_text())


def test_past_its_cap_the_vault_keeps_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(vault, "MAX_BYTES", 10_000)
    kept = vault.Vault(str(tmp_path))
    files = [kept.tensors(torch, each, each.nbytes) for each in map(torch.rand, (1500, 1500, 10))]
    assert [bool(file) for file in files] == [True, False, True]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "program", [Program(parse("x = 1"), Marks()), Public(parse("load('values-0123abcd.pt')"), Marks())]
)
def test_the_writing_code_refuses_a_private_program(program):
    with pytest.raises(TypeError, match="private"):
        public(program)


def test_an_unconfirmed_attempt_is_clean_and_is_compared_with_the_original(tmp_path, bare):
    script = """
        import sqlite3
        def unused(width):
            return width * 2
        def name(number, verbose=False):
            if verbose:
                print(number)
            return "Jane's table {} of %d".format(number) % 3
        sqlite3.connect("rows.db").execute("insert into rows values (?)", [name(1)[:4]])
    """
    with contextlib.closing(sqlite3.connect(tmp_path / "rows.db")) as rows:
        rows.executescript("create table rows (name unique); insert into rows values ('Jane')")
    done = cli(write(tmp_path, {"s.py": script}), "s.py", "--python", bare, "--json")
    result = json.loads(done.stdout)
    assert result["status"] == "unconfirmed"
    assert "The original failed with sqlite3.IntegrityError" in done.stderr
    assert re.search(r"The attempt (fails with|runs).*\n  Not kept: .*sqlite3", done.stderr)
    assert not re.search(r'unused|verbose|""\.format|Jane', body(result["code"]))
    assert not re.search("keep-values|real data", done.stderr)
    assert run([bare, "-m", "py_compile", "repro.py"], tmp_path).returncode == 0


def test_a_nan_does_not_give_way_to_another_bad_value(generate):
    script = """
        scores, seen = torch.rand(3), torch.zeros(3, dtype=torch.bool)
        for _ in range(4):
            chances = scores.masked_fill(seen, -torch.inf).softmax(0)
            seen = seen.scatter(0, torch.multinomial(chances, 1), True)
    """
    result = generate(script)
    assert result.confirmed
    assert "softmax" in result.code


def test_a_size_that_numpy_computed_keeps_its_code(generate):
    script = """
        import numpy as np
        np.arange(200, 256, dtype=np.uint8).tofile("bytes")
        raw = np.fromfile("bytes", np.uint8)
        table = nn.Embedding(int(raw.max() + 1), 4)
        table(torch.arange(3))
    """
    result = generate(script)
    assert result.confirmed
    assert "raw.max() + 1" in result.code


def test_a_library_function_that_calls_the_model_stays_on_the_way(generate):
    script = """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.norm, self.head = nn.BatchNorm1d(2), nn.Bilinear(2, 1, 1)
            def forward(self, x, extra=None):
                return self.head(self.norm(x), extra)
        model, x = Net(), load(21).dataset.tensors[0]
        loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x[:, :1]), 7)
        for x, extra in loader:
            model(x, extra)
        torch.optim.swa_utils.update_bn(loader, model)
    """
    result = generate(script)
    assert result.confirmed
    assert "in update_bn" in result.markdown

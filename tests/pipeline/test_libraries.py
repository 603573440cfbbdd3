"""Failures in loaders, checkpoints, frameworks and compilers."""

import pytest
from support import install

SAMPLES = """
    class Clips(torch.utils.data.Dataset):
        def __len__(self): return 200
        def __getitem__(self, i):
            wave = torch.randn(9 if i == 77 else 40)
            return {"id": f"Wurlitzer{i}", "wave": RESULT}
    for batch in torch.utils.data.DataLoader(Clips(), 100, num_workers=1): pass
"""


def test_a_short_sample_is_planted_in_a_loader(generate):
    result = generate(SAMPLES.replace("RESULT", "wave"))
    assert (result.status, result.failure.in_worker) == ("confirmed", True)
    assert "samples[77] = " in result.code
    assert 'if __name__ == "__main__":' in result.code
    (experiment,) = result.experiments
    assert experiment.name == "With num_workers=0"
    assert "[40] at entry 0 and [9] at entry 77" in experiment.outcome


def test_a_failure_in_a_dataset_keeps_the_dataset(generate):
    result = generate(SAMPLES.replace("RESULT", "wave.unfold(0, 16, 8)"))
    assert result.confirmed
    assert "def __getitem__" in result.code


NET = "def net(n=3): return nn.Sequential(*[nn.BatchNorm1d(4) for _ in range(14)], nn.Linear(4, n))\n"


@pytest.mark.parametrize(
    ("state", "fix"),
    [
        ("net(12).state_dict()", (r"Linear\(4, 3", "Linear(4, 12")),
        ("nn.DataParallel(net()).state_dict()", (r'"module\." \+ ', "")),
        ("{'epoch': 1, 'model': net().state_dict()}", (r"\(checkpoint\)", "(checkpoint['model'])")),
    ],
    ids=["another size", "a prefix", "a whole checkpoint"],
)
def test_a_checkpoint_is_rebuilt_without_its_weights(generate, runs_once_fixed, state, fix):
    script = f"torch.save({state}, 'Wurlitzer.pt')\n"
    script += "model = net()\nmodel.load_state_dict(torch.load('Wurlitzer.pt'))"
    result = generate(NET + script)
    assert (result.status, result.level) == ("confirmed", "model")
    assert runs_once_fixed(result.code, *fix), result.code


@pytest.mark.parametrize(
    ("save", "fix"),
    [
        (
            "torch.serialization.register_package(0, lambda s: 'cuda:0', lambda s, at: None)\n"
            "torch.save(torch.ones(3), 'Wurlitzer.pt')",
            "map_location='cpu'",
        ),
        (
            "import argparse\ntorch.save(argparse.Namespace(by='Wurlitzer'), 'Wurlitzer.pt')",
            "weights_only=False",
        ),
    ],
    ids=["saved on a GPU", "more than weights"],
)
def test_a_file_that_does_not_load_gets_a_stand_in(generate, runs_once_fixed, save, fix):
    if "cuda" in save and pytest.importorskip("torch").cuda.is_available():
        pytest.skip("it loads here")
    result = generate(f"{save}\ntorch.load('Wurlitzer.pt')")
    assert result.confirmed
    assert runs_once_fixed(result.code, r"torch\.load\(saved", f"torch.load(saved, {fix}")


FRAMEWORKS = {
    "lightning/__init__.py": "from .trainer import LightningModule, Trainer",
    "lightning/trainer.py": """
        import torch
        class LightningModule(torch.nn.Module):
            def __init__(self): super().__init__()
            def log(self, *args): pass
        class Trainer:
            def fit(self, model, loader):
                for i, batch in enumerate(loader):
                    model.training_step(batch, i)["loss"].backward()
    """,
    "accelerate.py": """
        class Accelerator:
            def prepare(self, *parts): return parts
            def backward(self, loss): loss.backward()
    """,
}
UNDER = {
    "Lightning": """
        import lightning as L
        class Lit(L.LightningModule):
            def __init__(self):
                super().__init__()
                self.first = nn.Linear(2, 6)
            def training_step(self, batch, index):
                h = torch.sigmoid(self.first(batch[0]))
                h *= 2
                self.log("Wurlitzer", h)
                return {"loss": h.mean()}
        L.Trainer().fit(Lit(), load(7))
    """,
    "accelerate": """
        from accelerate import Accelerator
        accelerator, model = Accelerator(), nn.Linear(2, 6)
        model, loader = accelerator.prepare(model, load(7))
        for x, y in loader:
            h = torch.sigmoid(model(x))
            h *= 2
            accelerator.backward(h.mean())
    """,
}


@pytest.mark.parametrize("name", UNDER)
def test_a_framework_is_dropped(generate, runs_once_fixed, tmp_path_factory, monkeypatch, name):
    monkeypatch.undo()  # the survey must see this path
    monkeypatch.setenv("PYTHONPATH", str(install(tmp_path_factory.mktemp("installed"), "stubs", FRAMEWORKS)))
    result = generate(UNDER[name])
    assert (result.status, result.level) == ("confirmed", "model")
    assert f"The original ran under {name}; the repro does without." in result.markdown
    assert "`h *= 2` works in place" in result.what_matters[0].text
    assert runs_once_fixed(result.code, r"h \*= 2", "h = h * 2")


TRANSFORMERS = """
    import json, torch
    class PretrainedConfig:
        def __init__(self, hidden_size=768, num_hidden_layers=12, num_labels=2, name_or_path=""):
            vars(self).update((key, value) for key, value in locals().items() if key != "self")
    class TinyConfig(PretrainedConfig): pass
    class TinyModel(torch.nn.Module):
        def __init__(self, config):
            super().__init__()
            self.config, self.dense = config, torch.nn.Linear(config.hidden_size, config.num_labels)
        @classmethod
        def from_pretrained(cls, path):
            return cls(TinyConfig(**json.load(open(path)), name_or_path=path))
        def forward(self, x):
            if x.shape[1] != self.config.hidden_size:
                raise ValueError("the input has another width")
            return self.dense(x)
"""


def test_a_pretrained_model_becomes_a_shallow_config(generate, tmp_path_factory, monkeypatch):
    monkeypatch.undo()  # the pool must start with this path
    installed = install(tmp_path_factory.mktemp("installed"), "stubs", {"transformers.py": TRANSFORMERS})
    monkeypatch.setenv("PYTHONPATH", str(installed))
    script = """
        from transformers import TinyModel
        model = TinyModel.from_pretrained("Wurlitzer.json")
        for x, y in load(7):
            model(x)
    """
    result = generate(script, {"Wurlitzer.json": '{"hidden_size": 16, "num_hidden_layers": 24}'})
    assert result.confirmed
    assert "TinyModel(TinyConfig(hidden_size=16, num_hidden_layers=2))" in result.code


def test_an_error_of_torchscript_stays_one(generate):
    script = """
        class Stack(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = nn.ModuleList([nn.Linear(2, 2), nn.Linear(2, 2)])
            def forward(self, x):
                for i in range(2):
                    x = self.layers[i](x)
                return x
        torch.jit.script(Stack())
    """
    result = generate(script)
    assert "for i in range(" in result.code
    assert "torch.jit.script(" in result.code
    assert [(e.name, e.outcome) for e in result.experiments] == [
        ("Eager, without compiling", "runs without an error")
    ]


def test_ranks_stay_in_one_file(generate, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    script = """
        import os, torch.distributed as dist, torch.multiprocessing as mp
        def run(rank, meeting):
            dist.init_process_group("gloo", init_method=meeting, rank=rank, world_size=2)
            for x, y in load(7):
                dist.all_gather([torch.zeros_like(x)], x)
        if __name__ == "__main__":
            mp.spawn(run, args=(f"file://{os.getcwd()}/Wurlitzer",), nprocs=2)
    """
    result = generate(script)
    assert result.confirmed
    assert "mp.spawn(run" in result.code
    assert "world_size=2" in result.code


@pytest.mark.parametrize(
    "use",
    [
        "torch.tensor(sentences)",
        "next(iter(torch.utils.data.DataLoader([{'ids': ids} for ids in sentences], 6)))",
    ],
)
def test_ragged_lists_keep_their_lengths_and_not_their_tokens(generate, use):
    lines = [list(range(7100, 7100 + length)) for length in (9, 9, 9, 70, 9, 9)]
    result = generate(
        f"import json\nsentences = json.load(open('ids.json'))\n{use}", {"ids.json": str(lines)}
    )
    assert result.confirmed, result.code
    assert "* 70" in result.code
    assert "7101" not in result.code


def test_an_optimizers_state_keeps_its_keys(generate):
    script = """
        model = nn.Linear(2, 6)
        torch.save({"opt": torch.optim.Adam(model.parameters()).state_dict()}, "Wurlitzer.pt")
        torch.optim.Adam([model.bias]).load_state_dict(torch.load("Wurlitzer.pt")["opt"])
    """
    assert '"params": [0, 1]' in generate(script).code

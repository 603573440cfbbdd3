"""What needs missing data becomes a hole, or goes."""

import pytest
from excerpts import cut_of, text

CASES = {
    "an undefined input": ("net = len\nnet(x.float())", "<tensor x>\nnet = len\nnet(x.float())"),
    "a file": ("import numpy as np\nx = np.load('a.npy')\nx + 1", "import numpy as np\n<array x>\nx + 1"),
    "a pair": (
        "import torch\na, b = torch.load('a.pt')\na + b",
        "import torch\n<tensor a>\n<tensor b, labels>\na + b",
    ),
    "a part of an expression": (
        "import torch\ndf = read_csv('a')\nx = torch.from_numpy(df.values) * len(df)",
        "import torch\n<array x>\n<number n_df>\nx = torch.from_numpy(x) * n_df",
    ),
    "a loader's options": (
        "from torch import DataLoader\nloader = DataLoader(load(), 4, sampler=mine)",
        "from torch import DataLoader\n<dataset dataset>\nloader = DataLoader(dataset, 4)",
    ),
    "a training loop": (
        "net = len\nfor i, (x, y) in enumerate(parts['train']):\n    net(x)",
        "net = len\n<loader loader>\nfor i, (x, y) in enumerate(loader):\n    net(x)",
    ),
    "an argument of an own function": (
        "def f(a, log):\n    log.info(a)\n    return a\nf(1, Logger())",
        "def f(a, log):\n    return a\nf(1, None)",
    ),
    "the body of a with": ("with open('a.txt') as f:\n    f.read()\n    print(1)", "print(1)"),
    "a comprehension's own variable": (
        "k = f()\nprint([k for k in range(2)])",
        "print([k for k in range(2)])",
    ),
    "a new value ends the loss": ("k = f()\nprint(k)\nk = 1\nprint(k)", "k = 1\nprint(k)"),
}


def shown(cut):
    code = cut.program.code
    for placeholder, hole in cut.holes.items():
        code = code.replace(
            placeholder, f"<{hole.kind.value} {hole.name}{', labels' if hole.is_label else ''}>"
        )
    return code


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_cutting(before, after):
    assert shown(cut_of(before)) == text(after)


def test_a_dataset_class_that_reads_files_gives_way_to_a_hole():
    cut = cut_of("""
        from torch import DataLoader
        class Scans:
            def __getitem__(self, i):
                return imread(i)
        data = Scans()
        for scan, grade in DataLoader(data):
            pass
    """)
    assert shown(cut).splitlines()[:2] == ["from torch import DataLoader", "<dataset data>"]
    assert [hole.batch.fields for hole in cut.holes.values()] == [("scan", "grade")]
    assert cut.gaps == []


def test_a_loss_comes_through_a_module():
    module = "import torch\ndef load():\n    return torch.load('a.pt')"
    cut = cut_of("from data import load\nx = load()\nx.view(2)", modules=[module])
    assert shown(cut) == "from data import load\n<tensor x>\nx.view(2)\n"


def test_forward_is_never_cut_and_each_loss_has_its_line():
    model = "class Net:\n    def forward(self, x):\n        return helper(x)\n"
    cut = cut_of(f"{model}\n# the figure\nplt.show()")
    assert (cut.program.code, cut.gaps, cut.dropped) == (model, [("helper", 2)], {6: "plt"})

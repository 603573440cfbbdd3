"""The rules for Python code, on files."""

from pathlib import Path

import pytest

import reprogen
from reprogen.report.repro import CONFIRMED, repro_file

IMPORTS = (
    "import glob, io, os, pathlib, subprocess, tempfile, numpy as np, pandas as pd, torch, torchvision\n"
)
VERSIONS = {"torch": "2.13.0", "python": "3.11.7", "system": "Linux", "device": "CPU"}


def found(folder: Path, code: str | bytes, *ignore: str) -> list[tuple[int, str]]:
    path = folder / "repro.py"
    path.write_bytes(code.encode() if isinstance(code, str) else code)
    return [(finding.line, finding.code) for finding in reprogen.check(path, ignore=ignore).findings]


@pytest.mark.parametrize(
    "code",
    [
        "torch.load('model.pt')",
        "pd.read_csv(os.path.join('data', 'train.csv'))",
        "np.load(file='x.npy')",
        "open('labels.txt').read()",
        "open('w')",
        "with open('x.pt', 'rb') as f: torch.load(f)",
        "pathlib.Path('notes.txt').read_text()",
        "(pathlib.Path('data') / 'x.bin').open('rb')",
        "[torch.load(p) for p in glob.glob('shards/*')]",
        "from torch import load as restore; restore('m.pt')",
        "from PIL import Image; f = lambda self, i: Image.open(self.paths[i])",
        "import scipy.io.wavfile; scipy.io.wavfile.read('a.wav')",
        "torchvision.datasets.MNIST('data', download=False)",
        "import transformers; transformers.AutoModel.from_pretrained('./run-7')",
        "m = torch.load('m.pt')\ntorch.save(m, 'm.pt')",
        "root = 'd'; torch.save(1, os.path.join(root, 'a.pt')); torch.load(os.path.join(root, 'b.pt'))",
    ],
)
def test_local_file(tmp_path: Path, code: str) -> None:
    assert found(tmp_path, IMPORTS + code, "unformatted") == [(2, "local-file")]


@pytest.mark.parametrize(
    "code",
    [
        "torch.hub.load('pytorch/vision', 'resnet18')",
        "torchvision.datasets.MNIST('data', download=True)",
        "torchvision.models.resnet18(weights='DEFAULT')",
        "torchvision.models.resnet18(pretrained=True)",
        "import transformers; transformers.AutoModel.from_pretrained('gpt2')",
        "from datasets import load_dataset; load_dataset('imdb')",
        "url = 'https://example.org/a.csv'; pd.read_csv(url)",
        "subprocess.run(['wget', 'example.org/a'])",
    ],
)
def test_download(tmp_path: Path, code: str) -> None:
    assert found(tmp_path, IMPORTS + code, "unformatted") == [(2, "download")]


@pytest.mark.parametrize(
    "code",
    [
        "torch.save(1, 'm.pt')\ntorch.load('m.pt')",
        "np.save('x', np.ones(1))\nnp.load('x.npy')",
        "buffer = io.BytesIO()\ntorch.load(buffer)",
        "with tempfile.TemporaryDirectory() as d:\n    torch.load(os.path.join(d, 'm.pt'))",
        "with open('a.txt', 'w') as f:\n    f.write('1')\nopen('a.txt')",
        "path = pathlib.Path('a.txt')\npath.write_text('1')\npath.read_text()",
        "def restore():\n    return torch.load('m.pt')\ntorch.save(1, 'm.pt')",
        "import transformers as t\nt.BertModel(0).save_pretrained('out')\nt.BertModel.from_pretrained('out')",
        "pd.read_csv(io.StringIO('a,b'))",
        "open(__file__)",
        "open(os.devnull)",
        "open('/proc/self/status')",
        "torchvision.models.resnet18(weights=None, pretrained=False)",
        "torchvision.datasets.FakeData(8)",
        "torch.nn.Embedding.from_pretrained(torch.ones(2, 2))",
        "torch.nn.Linear(1, 1).load_state_dict({})",
        "import triton.language as tl\ntl.load(0)",
        "from torch.nn import *\nLinear(1, 1)",
        "print('“quoted”')  # it\u2019s fine",
        "x = '\\d'",
        "where = '/home/user/data', '/Users/<name>/x', 'https://example.org/home/page'",
        "from huggingface_hub import hf_hub_download\ntoken = 'hf_xxxxxxxxxxxxxxxxxxxxxxxx'",
    ],
)
def test_quiet_on_code_that_stands_alone(tmp_path: Path, code: str) -> None:
    assert found(tmp_path, IMPORTS + code, "unformatted") == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("\n\nx = (\n", [(3, "syntax-error")]),
        ("x = 1\nreturn x\n", [(2, "syntax-error")]),
        ("x = " + "(" * 5000, [(1, "syntax-error")]),
        ("x = 1\nprint(“a”)\n", [(2, "curly-quotes")]),
        ("def f():\n    return model(model)\n", [(2, "undefined-name")]),
        ("print(x)\nx = 1\n", [(1, "undefined-name")]),
        ("import os\nfrom . import a\nimport utils.data\n", [(2, "private-import"), (3, "private-import")]),
        ('x = 1\nroot = "/home/alice/data"\n', [(2, "home-path")]),
        ('root = r"C:\\Users\\alice\\data"\n', [(1, "home-path")]),
        ("x = 1\ny=2\n", [(2, "unformatted")]),
        ("x = 1\n\x0c\n# \u2028\nprint(y)\n", [(3, "unformatted"), (4, "undefined-name")]),
        ("\ufeffx = 1\r\nprint(y)\r\n", [(2, "undefined-name")]),
        ("", []),
        ('# coding: latin-1\nx = "é"\n'.encode("latin-1"), []),
        ('x = 1\n\nx = "é"\n'.encode("latin-1"), [(3, "malformed-file")]),
        ("x = 1\n".encode("utf-16"), [(1, "malformed-file")]),
        ("# coding: nonsense\n", [(1, "malformed-file")]),
        ("x = 1\n\0", [(2, "malformed-file")]),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_lines_and_codes(tmp_path: Path, code: str | bytes, expected: list[tuple[int, str]]) -> None:
    assert found(tmp_path, code) == expected


def test_a_huge_file_is_refused(tmp_path: Path) -> None:
    assert found(tmp_path, "x = 1\n" * 200_000) == [(1, "malformed-file")]


@pytest.mark.parametrize("start", ["hf_", "ghp_", "sk-", "glpat-", "https://me:", 'api_key="'])
def test_a_token_is_found_and_never_repeated(start: str) -> None:
    secret = "a1B2c3D4" * 4
    end = "@example.org" if "://" in start else '"'
    result = reprogen.check(text=f"Log:\n\n```text\n{start}{secret}{end}\n```\n")
    assert [(finding.line, finding.code) for finding in result.findings] == [(4, "token")]
    assert secret not in str(result.to_dict())


def test_a_name_error_in_the_header_excuses_that_name_alone(tmp_path: Path) -> None:
    assert found(tmp_path, "# NameError: name 'a' is not defined\nprint(a)\nprint(b)\n") == [
        (3, "undefined-name")
    ]


def test_a_confirmed_repro_is_trusted_until_it_is_edited(tmp_path: Path) -> None:
    failure = reprogen.Failure(type="ValueError", message="no")
    code = repro_file("import rare_package\nrare_package.f( 1 )", failure, VERSIONS, CONFIRMED)
    assert found(tmp_path, code) == []
    assert found(tmp_path, code.replace("\n", "\r\n")) == []
    assert found(tmp_path, code.replace("( 1", "( 2")) == [(6, "private-import"), (7, "unformatted")]


def test_nothing_runs(tmp_path: Path) -> None:
    code = f"# ValueError\nopen({str(tmp_path / 'ran')!r}, 'w')\n"
    (tmp_path / "repro.py").write_text(code)
    assert reprogen.check(tmp_path / "repro.py", fix=True).findings == ()
    assert not (tmp_path / "ran").exists()

"""The table of calls that touch the outside, and the findings that follow from it."""

import ast

import pytest

from reprogen.checks.outside import outside_needs
from reprogen.knowledge.io import Effect, effect_of, has_outside_effect


@pytest.mark.parametrize(
    ("callee", "effect"),
    [
        ("open", Effect.OPENS),
        ("np.loadtxt", Effect.READS),
        ("torchvision.datasets.MNIST", Effect.READS),
        ("torchvision.datasets.FakeData", Effect.SCRATCH),
        ("AutoModel.from_pretrained", Effect.DOWNLOADS),
        ("model.save_weights", Effect.WRITES),
        ("self.saved.append", None),
        ("model.load_state_dict", None),
    ],
)
def test_a_call_as_code_spells_it(callee, effect):
    assert effect_of(callee) is effect


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("builtins.print", True),
        ("torch.hub.get_dir", True),
        ("numpy.lib.npyio.NpzFile.keys", True),
        ("pandas.io.parsers.readers.read_csv", True),
        ("transformers.modeling_utils.PreTrainedModel.from_pretrained", True),
        ("builtins.len", False),
        ("torch.nn.Embedding.from_pretrained", False),
        ("torch.autograd.function.FunctionCtx.save_for_backward", False),
        ("lightning.LightningModule.save_hyperparameters", False),
    ],
)
def test_an_import_path(path, expected):
    assert has_outside_effect(path) is expected


def test_the_codes_own_function_is_judged_by_its_body():
    code = "def load_dataset():\n    return [1]\ndef read_json(p):\n    return open(p)\n"
    tree = ast.parse(f"{code}load_dataset()\nread_json('a.json')")
    assert [(call.lineno, need) for call, need, _ in outside_needs(tree)] == [(4, "local-file")]

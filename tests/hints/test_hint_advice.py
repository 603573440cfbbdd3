"""What the hints say to try, tried on the mistakes that they are given for."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import yaml
from error_triggers import (
    Lookup,
    attend,
    batch,
    hooked,
    labels,
    leaf,
    second_derivative,
    series_with_a_gap,
)
from torch import nn, ones
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore")


class OutputOnly(nn.GRU):
    def forward(self, x):
        return super().forward(x)[0]


class Choosing(nn.Module):
    def forward(self, x):
        return torch.where(x.sum() > 0, x + 1, x)


def retained_grad():
    computed = leaf() * 2
    computed.retain_grad()
    computed.sum().backward()
    return computed.grad.data


def cloned_after_a_hook():
    layer = nn.Linear(2, 2)
    layer.register_full_backward_hook(lambda *_: None)
    layer(leaf()).clone().relu_().sum().backward()


def average_floats():
    new = nn.BatchNorm1d(2).state_dict()
    for key, value in nn.BatchNorm1d(2).state_dict().items():
        value.copy_(value.lerp(new[key], 0.01) if value.is_floating_point() else new[key])


def resume_then_add():
    optimizer = torch.optim.Adam([leaf()])
    optimizer.load_state_dict(torch.optim.Adam([leaf()]).state_dict())
    optimizer.add_param_group({"params": [leaf()]})


def count_valid_labels():
    target, prediction = labels(1, 255), labels(0, 1)
    valid = (target >= 0) & (target < 2)
    return torch.bincount(2 * target[valid] + prediction[valid], minlength=4).reshape(2, 2)


ADVICE = [
    (
        "reentrant-checkpoint",
        lambda: checkpoint(nn.Linear(2, 2), leaf(), use_reentrant=True).sum().backward(),
    ),
    ("no-create-graph", lambda: second_derivative(create_graph=True)),
    ("grad-is-none", retained_grad),
    ("hook-in-place", lambda: hooked(inplace=False)),
    ("hook-in-place", cloned_after_a_hook),
    ("deepcopy-non-leaf", lambda: copy.deepcopy((leaf() * 2).detach())),
    ("deepcopy-non-leaf", lambda: copy.deepcopy(nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)))),
    ("deepcopy-non-leaf", lambda: copy.deepcopy(nn.utils.weight_norm(nn.Linear(2, 2)).state_dict())),
    ("integer-in-place", average_floats),
    ("integer-in-place", lambda: labels(1) / 2),
    ("bool-arithmetic", lambda: (~ones(2).bool(), 1 - ones(2).bool().float())),
    ("tuple-in-sequential", lambda: nn.Sequential(OutputOnly(2, 2), nn.Dropout())(ones(2, 2, 2))),
    ("batch-not-tensor", lambda: [part.to("cpu") for part in batch([(ones(2), 0), (ones(2), 1)])]),
    ("short-last-batch", lambda: [F.binary_cross_entropy(x, torch.ones_like(x)) for x in ones(3).split(2)]),
    (
        "short-last-batch",
        lambda: [F.binary_cross_entropy(x, ones(2)) for x in DataLoader(ones(3), 2, drop_last=True)],
    ),
    ("bincount-length", count_valid_labels),
    ("attention-mask", lambda: attend(attn_mask=ones(3, 3), key_padding_mask=ones(2, 3))),
    ("attention-mask", lambda: attend(attn_mask=ones(2 * 2, 3, 3))),
    ("ctc-lengths", lambda: F.ctc_loss(ones(5, 1, 3).log_softmax(2), labels([1, 2, 0]), [5], [2])),
    ("empty-list", lambda: nn.utils.rnn.pad_sequence([torch.zeros(0, 3), ones(2, 3)])),
    ("cat-scalars", lambda: torch.stack([ones(()), ones(())])),
    ("cat-scalars", lambda: torch.cat([ones(1, 1).squeeze(1), torch.atleast_1d(ones(()))])),
    ("gather-index", lambda: ones(3).gather(0, labels(2, -100).clamp(min=0))),
    ("mixed-samples", lambda: batch([torch.as_tensor(label) for label in (torch.tensor(0), 1)])),
    ("pandas-index", lambda: batch(Lookup(lambda index: series_with_a_gap().iloc[index]))),
    ("pandas-index", lambda: batch(series_with_a_gap().to_numpy())),
    ("negative-strides", lambda: torch.from_numpy(np.ones(2)[::-1].copy())),
    ("bfloat16-to-numpy", lambda: leaf().bfloat16().detach().float().cpu().numpy()),
    ("not-numbers", lambda: torch.from_numpy(np.array([1.0], dtype=object).astype("float32"))),
    ("string-setting", lambda: torch.optim.AdamW([leaf()], **yaml.safe_load("lr: 1.0e-3"))),
    ("optimizer-groups", resume_then_add),
    (
        "plateau-metric",
        lambda: torch.optim.lr_scheduler.ReduceLROnPlateau(torch.optim.Adam([leaf()])).step(1),
    ),
    ("vmap-randomness", lambda: torch.vmap(nn.Dropout(), randomness="different")(ones(2, 2))),
    ("vmap-randomness", lambda: torch.vmap(nn.Dropout().eval())(ones(2, 2))),
    ("data-dependent", lambda: torch.vmap(Choosing())(ones(2, 2))),
    ("data-dependent", lambda: torch.export.export(Choosing(), (ones(2),))),
    ("data-dependent", lambda: torch.fx.symbolic_trace(Choosing())),
    ("data-dependent", lambda: torch.compile(Choosing(), fullgraph=True, backend="eager")(ones(2))),
    # Not `branching` itself: its cached graphs would spare it the error that another test needs.
    (
        "data-dependent",
        lambda: torch.compile(lambda x: x + 1 if x.sum() > 0 else x, backend="eager")(ones(2)),
    ),
]


@pytest.mark.parametrize("mended", [pytest.param(mended, id=code) for code, mended in ADVICE])
def test_the_advice_ends_the_error(mended):
    mended()

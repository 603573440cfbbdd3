"""A program, adapted to this machine."""

import pytest
from excerpts import program_of, text

from reprogen.inputs.nodata.machine import with_few_epochs, without_downloads, without_packages


def test_missing_packages_go_unless_the_code_tries_them():
    tried = "try:\n    import cv2\nexcept ImportError:\n    pass\n"
    loop = "for x in tqdm(xs):\n    bar.set_postfix(x)\n    f(x)"
    code = f"import os, cv2\nfrom . import a\nfrom tqdm import tqdm\n{tried}{loop}"
    notes = []
    assert without_packages(program_of(code), {"cv2", "tqdm"}, notes).code == text(
        f"import os\n{tried}for x in xs:\n    f(x)"
    )
    assert notes == ["Left out the imports that are missing here, or serve only data and plots: cv2, tqdm."]


def test_weights_are_not_downloaded():
    notes = []
    program = without_downloads(program_of("f()\nmodels.resnet18(weights='A', num_classes=2)"), notes)
    assert program.code == "f()\nmodels.resnet18(num_classes = 2)\n"
    assert notes == ["Used random weights in place of a download: line 2."]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("for epoch in range(1, n + 1):\n    f()", "for epoch in range(1, 3):\n    f()"),
        ("for step in range(900):\n    loss.backward()", "for step in range(2):\n    loss.backward()"),
        ("for row in range(900):\n    f()", None),
        ("epochs = 3\nfor e in range(epochs):\n    f()", None),
    ],
)
def test_only_long_training_is_cut_short(before, after):
    assert with_few_epochs(program_of(before))[0].code == text(after or before)

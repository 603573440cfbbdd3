"""Each sample gives the repro that is stored beside it. `make samples` rewrites those."""

import pytest
from support import ROOT, body

import reprogen


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(ROOT.glob("samples/*/")), ids=lambda path: path.name)
def test_sample(sample):
    result = reprogen.generate("train.py", cwd=sample / "project", budget=600)
    stored = (sample / "repro.py").read_text()
    assert result.confirmed
    assert result.code.splitlines()[0] == stored.splitlines()[0]
    assert body(result.code) == body(stored)


def test_the_readme_shows_a_real_repro():
    assert (ROOT / "samples/image-size/repro.py").read_text() in (ROOT / "README.md").read_text()

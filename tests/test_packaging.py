"""An installed copy, away from the checkout, does the main job."""

import shutil
import site
import sys
import sysconfig

import pytest
from support import ROOT, run, write

SHIPPED = ("pyproject.toml", "README.md", "reprogen")


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


def install(tmp_path, requirement):
    """A new environment that borrows this one's dependencies, but not its editable reprogen."""
    environment = tmp_path / "env"
    run([sys.executable, "-m", "venv", "--without-pip", environment], tmp_path, check=True)
    python = environment / "bin" / "python"
    run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement],
        tmp_path,
        check=True,
    )
    packages = sysconfig.get_path("purelib", vars={"base": environment})
    with open(f"{packages}/borrowed.pth", "w") as file:
        file.write("\n".join(site.getsitepackages()))
    return environment


def test_the_wheel(tmp_path, source):
    run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], tmp_path, check=True)
    shutil.rmtree(source)
    environment = install(tmp_path, next(tmp_path.glob("*.whl")))
    assert list(environment.glob("lib/*/site-packages/reprogen/py.typed"))
    project = write(tmp_path / "project", {"train.py": "import torch\ntorch.ones(2) @ torch.ones(3)"})
    done = run([environment / "bin" / "reprogen", "train.py", "--report", "post.md"], project)
    assert done.returncode == 0, done.stderr
    assert (project / "repro.py").read_text() in (project / "post.md").read_text()


def test_installing_from_git(tmp_path, source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
        run(["git", *command], source, check=True)
    environment = install(tmp_path, f"git+{source.as_uri()}")
    assert list(environment.glob("lib/*/site-packages/reprogen/report/templates/report.md.tmpl"))
    assert run([environment / "bin" / "reprogen", "--version"], tmp_path).stdout.startswith("reprogen ")

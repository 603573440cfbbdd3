"""The hook under the real pre-commit, in scratch repositories."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from reprogen.checks.targets import HOOK_FILES

ROOT = Path(__file__).parents[2]
SCRIPTS = sysconfig.get_path("scripts")
PRE_COMMIT = (sys.executable, "-m", "pre_commit")
TEMPLATE = """\
---
name: Bug report
about: Something broke
---
Give a repro like this one, its traceback and your versions.

```python
import torch

torch.load("weights.pt")
```
"""
FINDING = ".github/ISSUE_TEMPLATE/old.md:10: local-file `torch.load` reads a local file"


@pytest.fixture(autouse=True)
def isolated(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", SCRIPTS + os.pathsep + os.environ["PATH"])


def run(folder: Path, *command: str | Path) -> tuple[int, str]:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def commit(folder: Path) -> None:
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (("init",), ("add", "."), (*author, "commit", "--allow-empty", "-m", "Test")):
        status, output = run(folder, "git", *command)
        assert status == 0, output


def copy(names: list[str], folder: Path) -> Path:
    folder.mkdir()
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    commit(folder)
    return folder


@pytest.mark.parametrize("is_on_path", [True, False])
def test_init_gives_a_hook_that_works(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, is_on_path: bool
) -> None:
    if not is_on_path:
        folders = [folder for folder in os.get_exec_path() if not shutil.which("reprogen", path=folder)]
        monkeypatch.setenv("PATH", os.pathsep.join(folders))
    project = copy([], tmp_path / "project")
    status, output = run(project, sys.executable, "-m", "reprogen", "init")
    assert (status, "not on PATH" in output) == (0, not is_on_path)
    commit(project)
    status, output = run(project, *PRE_COMMIT, "run", "--all-files")
    assert (status, "Passed" in output) == (0, True), output

    (project / ".github/ISSUE_TEMPLATE/old.md").write_text(TEMPLATE)
    commit(project)
    status, output = run(project, *PRE_COMMIT, "run", "--all-files")
    assert (status, FINDING in output) == (1, True), output


def test_try_repo_installs_the_hook_without_torch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    # Should the hook ever ask for torch, pip fails at once and downloads nothing.
    (tmp_path / "constraints.txt").write_text("torch<0\n")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "constraints.txt"))
    names = [".pre-commit-hooks.yaml", "pyproject.toml", "README.md", "reprogen"]
    hooks, project = copy(names, tmp_path / "hooks"), copy([".github"], tmp_path / "project")
    (project / ".github/ISSUE_TEMPLATE/old.md").write_text(TEMPLATE)
    (project / "repro.py").write_text("x=1\n")
    (project / "train.py").write_text("not checked (\n")
    commit(project)
    status, output = run(project, *PRE_COMMIT, "try-repo", hooks, "--all-files")
    assert (status, FINDING in output, "repro.py:1: unformatted" in output) == (1, True, True), output
    assert "train.py" not in output
    assert "bug in reprogen" not in output


def test_this_repository_passes_its_own_hook(tmp_path: Path) -> None:
    names = [".pre-commit-config.yaml", ".github", "pyproject.toml", "reprogen", "samples", "tests"]
    status, output = run(copy(names, tmp_path / "copy"), *PRE_COMMIT, "run", "--all-files")
    assert (status, "Passed" in output) == (0, True), output


def test_the_manifest_picks_the_same_files_as_init() -> None:
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["files"] == HOOK_FILES

"""A verdict says only what is true on a stranger's machine."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import body, install, new_environment, run, site_of, write

import reprogen
from reprogen.cli import main
from reprogen.runner.interpreter import active_python, survey


def package(name):
    return {f"{name}/__init__.py": "def pick(n):\n    return [0][n]"}


@pytest.mark.parametrize("place", ["PYTHONPATH", "a .pth file", "pip install .", "copied in"])
def test_the_users_own_package_is_inlined_wherever_it_lies(tmp_path, monkeypatch, place):
    site = site_of(new_environment(tmp_path / "env"))
    if place == "pip install .":
        install(site, "ours", package("ours"), {})
    else:
        write(site if place == "copied in" else tmp_path / "lib", package("ours"))
    if place == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    if place == "a .pth file":
        (site / "ours.pth").write_text(str(tmp_path / "lib"))
    project = write(tmp_path / "project", {"s.py": "from ours import pick\npick(3)"})
    result = reprogen.generate("s.py", cwd=project, python=tmp_path / "env/bin/python")
    assert (result.status, body(result.code)) == ("confirmed", "[0][3]\n")


def test_a_script_without_its_data_brings_its_own_package_too(tmp_path, monkeypatch, bare):
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "lib", package("ours"))))
    project = write(tmp_path / "project", {"s.py": "from ours import pick\npick(3)"})
    result = reprogen.generate("s.py", cwd=project, python=bare, no_data=True)
    assert (result.status, body(result.code)) == ("confirmed", "[0][3]\n")


def test_a_published_package_stays_an_import_even_on_pythonpath(tmp_path, monkeypatch, bare):
    install(tmp_path / "lib", "theirs", package("theirs"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    project = write(tmp_path / "project", {"s.py": "from theirs import pick\npick(3)"})
    result = reprogen.generate("s.py", cwd=project, python=bare)
    assert (result.status, result.review.packages) == ("confirmed", ("theirs",))


def test_what_torch_or_a_published_package_requires_is_not_the_users(tmp_path):
    site = site_of(new_environment(tmp_path))
    install(
        site, "torch", package("torch"), {}, "Requires-Dist: for_torch>=1\nRequires-Dist: ours; extra == 'x'"
    )
    install(site, "theirs", package("theirs"), None, "Requires-Dist: for-theirs")
    for name in ("for_torch", "for_theirs", "ours"):
        install(site, name, package(name), {})
    assert list(survey(str(tmp_path / "bin/python"), tmp_path, []).installation.local) == ["ours"]


def stranger(folder, code, **variables):
    (folder / "repro.py").write_text(code)
    return run([sys.executable, "repro.py"], folder, env=variables).stderr


def test_a_filter_of_the_shell_goes_into_the_repro(tmp_path, monkeypatch, bare):
    monkeypatch.setenv("PYTHONWARNINGS", "error::FutureWarning")
    result = reprogen.generate(
        "s.py", cwd=write(tmp_path, {"s.py": "import re\nre.compile('[[a]')"}), python=bare
    )
    assert result.confirmed
    assert "Traceback" in stranger(tmp_path, result.code)


@pytest.mark.parametrize("seed", "1234")
def test_the_order_of_a_set_goes_into_the_repro(tmp_path, monkeypatch, bare, seed):
    monkeypatch.setenv("PYTHONHASHSEED", seed)
    script = "sizes = {'age': 1, 'dose': 0}\na, b = [sizes[name] for name in set(sizes)]\n[][a // b]"
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": script}), python=bare)
    assert result.confirmed
    endings = {stranger(tmp_path, result.code, PYTHONHASHSEED=other).splitlines()[-1] for other in "12345"}
    assert endings == {f"{result.failure.type}: {result.failure.message}"}


@pytest.mark.parametrize("seed", "123")
def test_what_else_follows_hashes_is_not_confirmed(tmp_path, monkeypatch, bare, seed):
    monkeypatch.setenv("PYTHONHASHSEED", seed)
    script = "sizes = {'a': [], 'b': 0}\nsizes[{'a', 'b'}.pop()][0]"
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": script}), python=bare)
    assert not result.confirmed or "pop" not in result.code


def test_a_repro_that_fails_nine_times_in_ten_gets_a_seed(tmp_path, monkeypatch, bare):
    # The script fails for certain, by a seed that the repro lacks. The first 8 seeds all fail too.
    install(tmp_path / "lib", "seeding", {"seeding.py": "import random\nrandom.seed(0)"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    project = write(tmp_path / "project", {"s.py": "import random, seeding\n[0][random.random() > 0.1]"})
    result = reprogen.generate("s.py", cwd=project, python=bare, level="script")
    assert (result.status, result.review.packages) == ("confirmed", ())
    assert "random.seed(" in result.code


HANDLED = "import sys\ndef pick():\n    return [1][7]\n"
GOT_OVER = {
    "a fallback that is refused": """
try: size = pick()
except IndexError: size = 10
if size > 5: sys.exit(1)""",
    "a fallback": """
try: size = pick()
except IndexError: size = 1
score = size / 4
if score < 0.9: sys.exit(1)""",
    "another test": """
try: pick()
except IndexError: pass
if len(sys.argv) < 2:
    sys.exit("usage")""",
    "more work": """
def work():
    total = sum(range(9))
try: pick()
except IndexError: pass
work()
sys.exit(1)""",
}
GAVE_UP = {
    "a flag": """
ok = True
try: pick()
except IndexError: ok = False
if not ok:
    print("no")
    sys.exit(1)""",
    "a status": """
def main():
    try: pick()
    except IndexError: return 1
    finally: done = len([])
code = main()
sys.exit(code)""",
    "retries": """
for _ in range(3):
    try: pick()
    except IndexError: continue
else: sys.exit(1)""",
}


@pytest.mark.parametrize(("name", "script"), (GOT_OVER | GAVE_UP).items(), ids=GOT_OVER | GAVE_UP)
def test_a_caught_error_counts_only_if_the_script_gave_up_over_it(tmp_path, bare, name, script):
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": HANDLED + script}), python=bare)
    assert result.status == ("exited" if name in GOT_OVER else "confirmed")


def test_a_check_that_fails_inside_a_handler_is_the_failure(tmp_path, bare):
    script = "try: size = pick()\nexcept IndexError:\n    size = 7\n    if 32 % size: raise ValueError('no')"
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": HANDLED + script}), python=bare)
    assert (result.status, result.failure.type) == ("confirmed", "ValueError")


def test_training_on_inside_a_handler_is_getting_over_it(tmp_path, shared_pool):
    script = """
        import sys, torch
        try:
            torch.zeros(1, device="cuda:99")
        except Exception:
            accuracy = torch.nn.Linear(2, 1)(torch.ones(2)).sigmoid()
            if accuracy < 2:
                sys.exit(1)
    """
    assert reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": script})).status == "exited"


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("assert os.path.exists('weights'), 'weights are missing'", "unconfirmed"),
        (
            "found = os.path.isdir('runs')\nif not found:\n    raise RuntimeError(f'no {os.getcwd()}')",
            "unconfirmed",
        ),
        ("def check(names):\n    assert len(names) > 0\ncheck(glob.glob('*.png'))", "unconfirmed"),
        ("if len(os.listdir()) < 100:\n    raise RuntimeError('incomplete')", "unconfirmed"),
        ("def drop(rate):\n    if rate > 1:\n        raise ValueError('no')\ndrop(1.5)", "confirmed"),
        ("if len(os.sep) * 2 > 1:\n    assert os.path.exists('weights')", "unconfirmed"),
        ("def split(n):\n    if n % 2:\n        assert False, 'odd'\nsplit(3)", "confirmed"),
        ("def main():\n    raise ValueError('no')\nmain()", "unconfirmed"),
        ("def split(width, heads):\n    assert width % heads == 0\nsplit(10, 4)", "confirmed"),
        ("class Base:\n    def step(self):\n        raise NotImplementedError\nBase().step()", "confirmed"),
    ],
)
@pytest.mark.parametrize("level", ["model", "script"])
def test_a_repro_must_show_something(tmp_path, bare, script, status, level):
    write(tmp_path, {"s.py": f"import glob, os\n{script}"})
    result = reprogen.generate("s.py", cwd=tmp_path, python=bare, level=level)
    assert (result.status, "show nothing" in result.reason) == (status, status == "unconfirmed"), result.code


@pytest.mark.parametrize(
    ("script", "is_kept"),
    [
        ("for x, y in load(7):\n    nn.Linear(5, 3)(x)", True),
        # No control passes.
        ("for x, y in load(7):\n    nn.Linear(2, 3)(x).no_such_method()", False),
        # Only a cure of the symptom does.
        ("for x, y in load(7):\n    nn.BCELoss()(x.abs() + 2, torch.ones_like(x))", False),
        # Two inputs disagree, so the fault lies in what made them.
        ("a, b = (torch.tensor(list(t)) for t in (open(__file__, 'rb').read(9), b'1' * 11))\na + b", False),
        # The fault comes with data that the run itself has stored, so the store is drafted too.
        (
            "class Buffer:\n    def add(self, x):\n        self.x = x\n"
            "    def get(self):\n        yield from load(7)\n"
            "buffer = Buffer()\nbuffer.add(torch.ones(2))\nfor x, y in buffer.get():\n    nn.Linear(5, 3)(x)",
            True,
        ),
    ],
)
def test_the_cause_is_claimed_only_on_evidence(generate, script, is_kept):
    result = generate(script)
    assert (result.status, result.cause_kept) == ("confirmed", is_kept), result.code
    assert ("cause kept" in result.markdown, "cause not checked" in result.markdown) == (is_kept, not is_kept)


def test_the_evidence_is_a_diff_with_which_the_repro_runs_to_its_end(generate, runs_once_fixed):
    files = {"nets/tower.py": "def shrink(x):\n    return x.diff()"}
    result = generate(
        "from nets.tower import shrink\nfor x, y in load(7):\n    nn.Linear(2, 3)(shrink(x))", files
    )
    old, new = (line[1:] for line in result.cause_evidence.splitlines()[3:])
    assert runs_once_fixed(result.code, re.escape(old), new)
    assert f"```diff\n{result.cause_evidence}```" in result.markdown
    assert result.to_dict()["cause_evidence"] == result.cause_evidence
    (condition,) = result.what_matters
    assert (Path(condition.file).name, condition.line) == ("tower.py", 2)
    assert "from line 2 of `nets/tower.py`" in condition.text


def test_a_computation_by_another_package_stays_if_the_fault_comes_from_it(generate):
    script = (
        "import numpy as np\nfor x, y in load(21):\n    torch.ones(3) * torch.tensor(1 / np.bincount(y)[:2])"
    )
    result = generate(script)
    assert (result.cause_kept, "np.bincount(y)[:2]" in result.code) == (True, True), result.code


def test_the_verdicts_first_line_says_whether_the_cause_was_checked(tmp_path, monkeypatch, capsys, bare):
    monkeypatch.chdir(write(tmp_path, {"s.py": "[0][3]"}))
    assert main(["s.py", "-q", "--python", bare]) == 0
    assert capsys.readouterr().err.splitlines()[0] == "Confirmed: cause not checked."


def test_installed_apart_it_uses_the_active_environment_and_names_it(tmp_path, monkeypatch, capsys, bare):
    monkeypatch.chdir(write(tmp_path, {"s.py": "import sys\nopen('ran in', 'w').write(sys.executable)"}))
    monkeypatch.setenv("VIRTUAL_ENV", str(Path(bare).parents[1]))
    assert main(["s.py", "-q"]) == 3
    assert (tmp_path / "ran in").read_text() == bare
    assert bare in capsys.readouterr().err


def test_which_environment_is_active(monkeypatch, bare):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(bare))
    assert active_python() == bare
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CONDA_PREFIX", str(Path(bare).parents[1]))
    for name, expected in (("base", None), ("vision", bare)):
        monkeypatch.setenv("CONDA_DEFAULT_ENV", name)
        assert active_python() == expected
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert active_python() is None


def test_a_package_that_states_no_version_is_listed_with_its_installers(tmp_path, monkeypatch, bare):
    install(tmp_path / "lib", "theirs", package("theirs"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    project = write(tmp_path / "project", {"s.py": "from theirs import pick\npick(3)"})
    assert re.fullmatch(r"[\d.]+", reprogen.generate("s.py", cwd=project, python=bare).versions["theirs"])

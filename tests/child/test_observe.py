"""The observed run is the user's own run: they must not be able to tell it from `python SCRIPT`."""

import ast
import os
import shlex
import sys

import pytest
from support import REPROGEN, cli, run, write

import reprogen
from reprogen.child.instrument import PROBE
from reprogen.child.recorder import Recorder

LOOK_AROUND = """
    import os, sys
    import helper
    print(sys.argv, __name__, __file__, sys.path[0], os.getcwd(), __spec__, __package__, __doc__)
    print(sys.modules["__main__"].__dict__ is globals(), type(__loader__).__name__, "torch" in sys.modules)
    print(helper.__name__, helper.__file__, helper.double(4), helper.double.__doc__)
    print(sorted(name for name in globals() if not name.startswith("__")))
"""
HELPER = '''
    def double(x):
        """Twice."""
        return 2 * x
'''


@pytest.mark.parametrize("script", ["src/probe.py", "./src/../src/probe.py", "link.py"])
def test_the_script_sees_what_it_sees_under_python(tmp_path, script):
    write(tmp_path, {"src/probe.py": LOOK_AROUND, "src/helper.py": HELPER})
    (tmp_path / "link.py").symlink_to("src/probe.py")
    args = ["--out", "two words", "-q"]
    observed = cli(tmp_path, script, "--", *args)
    assert not list(tmp_path.rglob("*.pyc"))
    plain = run([sys.executable, script, *args], tmp_path)
    assert plain.returncode == 0
    assert plain.stdout in observed.stderr
    assert observed.stdout == ""


FREES_AND_SAVES = """
    import hashlib, inspect, marshal, mmap, threading, types, weakref
    import cloudpickle, dill, numpy as np, torch
    from torch.overrides import TorchFunctionMode
    from torch.utils._python_dispatch import TorchDispatchMode
    import helper

    for size in (16, 1 << 20):
        mapped, grown = mmap.mmap(-1, size), bytearray(size)
        arrays = [np.frombuffer(mapped, np.uint8), np.frombuffer(grown, np.uint8), np.zeros(size)]
        for _ in range(150):
            tensors, files = [torch.from_numpy(array) for array in arrays], [open(__file__)]
        resized = arrays.pop()
        weakref.finalize(files[0], print, "the file is closed")
        del tensors, arrays, files
        mapped.close(), grown.extend(b"x"), resized.resize(3 * size)
    x = torch.ones(3)
    weakref.finalize(x, print, "the tensor is freed")
    del x
    a, b = torch.ones(2), torch.zeros(2)
    torch.utils.swap_tensors(a, b)

    class Rows:
        def __getitem__(self, index):
            return total(np.frombuffer(mapped, np.uint8, 4))
    def total(array):
        return int(array.sum())
    with mmap.mmap(-1, 16) as mapped:
        for index in range(2100):
            Rows()[index]

    class Functions(TorchFunctionMode):
        def __torch_function__(self, function, kinds, args=(), kwargs=None):
            print("function", function.__name__)
            return function(*args, **kwargs or {})
    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, kinds, args=(), kwargs=None):
            print("operator", operator)
            return operator(*args, **kwargs or {})
    with Functions(), Operators():
        row = torch.from_numpy(np.ones(4))[1:]
        row + 1

    def policy(x):
        steps = [lambda: x + 1, lambda: x + 2]
        return sum(step() for step in steps)
    for saved in (cloudpickle.dumps(policy), dill.dumps(policy), marshal.dumps(policy.__code__)):
        print(b"reprogen" in saved, len(saved) // 50)
    print(cloudpickle.loads(cloudpickle.dumps(policy))(1), types.FunctionType(policy.__code__, {})(1))
    print(dir(helper), inspect.getmembers(helper, callable)[0][0], torch.rand(1).shape)
    thread = threading.Thread(target=int)
    thread.start(), thread.join()
    print(sorted(vars(thread)))
"""


def test_nothing_that_it_frees_saves_or_sees_differs(tmp_path):
    write(tmp_path, {"s.py": FREES_AND_SAVES, "helper.py": HELPER})
    observed, plain = cli(tmp_path, "s.py"), run([sys.executable, "s.py"], tmp_path)
    assert plain.returncode == 0, plain.stderr
    assert observed.stderr.splitlines()[1:-1] == plain.stdout.splitlines()


LEAVES_FILES_OPEN = """
    import atexit, sys, weakref
    atexit.register(lambda: print("ended by", getattr(sys, "last_type", None)))
    class Trainer:
        def __init__(self, name):
            self.log = open(name, "w")
            self.log.write("kept")
        def fit(self):
            local, given = open("local", "w"), locals()
            local.write("kept")
            part = set()
            weakref.finalize(part, print, "freed")
            try:
                [0][1]
            except IndexError:
                del part
                print(sorted(given))
            ENDING
    for_good = Trainer("global")
    Trainer("attribute").fit()
"""


@pytest.mark.parametrize("ending", ["pass", "sys.exit(0)", "sys.exit('no')", "{}[1]"])
def test_it_ends_as_under_python_and_loses_no_buffered_write(tmp_path, bare, ending):
    def left():
        return [(tmp_path / name).read_text() for name in ("local", "attribute", "global")]

    write(tmp_path, {"s.py": LEAVES_FILES_OPEN.replace("ENDING", ending)})
    plain, expected = run([bare, "s.py"], tmp_path), left()
    lines = cli(tmp_path, "s.py", "--python", bare).stderr.splitlines()
    assert [line for line in lines if line in plain.stdout.splitlines()] == plain.stdout.splitlines()
    assert left() == expected
    assert expected[:2] == ["kept", "kept"]


def test_a_breakpoint_stops_in_the_script(tmp_path, bare):
    write(tmp_path, {"s.py": "breakpoint()\nsize = 3"})
    assert "s.py(" in cli(tmp_path, "s.py", "--python", bare, input="c\n").stderr


@pytest.mark.parametrize("name", ["signal", "token", "platform", "dis", "copy", "types", "threading", "json"])
def test_a_module_of_its_own_hides_the_standard_one(tmp_path, bare, name):
    write(
        tmp_path,
        {f"{name}.py": "SIZES = [4]\n_shutdown = int", "s.py": f"from {name} import SIZES\nSIZES[3]"},
    )
    result = reprogen.generate("s.py", cwd=tmp_path, python=bare)
    assert (result.status, result.failure.type) == ("confirmed", "IndexError")


def test_a_module_in_latin_1_with_old_line_ends(tmp_path, bare):
    (tmp_path / "old.py").write_bytes(b"# coding: latin-1\r# caf\xe9\rdef pick():\r    return [0][2]\r")
    result = reprogen.generate("s.py", cwd=write(tmp_path, {"s.py": "import old\nold.pick()"}), python=bare)
    assert (result.status, result.failure.type) == ("confirmed", "IndexError")


def test_a_script_may_empty_its_temporary_folder(tmp_path, bare):
    script = "import shutil, tempfile\nshutil.rmtree(tempfile.gettempdir())\n[0][2]"
    write(tmp_path, {"project/s.py": script, "temp/.keep": ""})
    done = cli(
        tmp_path / "project", "s.py", "--python", bare, env=os.environ | {"TMPDIR": f"{tmp_path}/temp"}
    )
    assert done.returncode == 0, done.stderr
    assert os.listdir(tmp_path / "temp") == []


def test_it_gets_what_the_shell_opened_for_it(tmp_path, bare):
    write(tmp_path, {"s.py": "import sys\nprint('read', open(sys.argv[1]).read())"})
    command = f"{shlex.join([*REPROGEN, 's.py', '--python', bare])} -- <(echo rows)"
    assert "read rows" in run(["bash", "-c", command], tmp_path).stderr


def test_prompts_can_be_answered(tmp_path, bare):
    write(tmp_path, {"ask.py": 'print("hello", input("name? "))'})
    assert "name? hello there" in cli(tmp_path, "ask.py", "--python", bare, input="there\n").stderr


def test_a_file_closes_when_its_last_name_goes(tmp_path, bare):
    write(tmp_path, {"s.py": 'open("note", "w").write("kept")\nprint("read:", open("note").read())'})
    assert "read: kept" in cli(tmp_path, "s.py", "--python", bare).stderr


def test_the_traceback_is_pythons_own(tmp_path, bare):
    write(tmp_path, {"s.py": "def f(path):\n    return open(path).read()\nprint(f('gone.csv'))"})
    assert run([bare, "s.py"], tmp_path).stderr in cli(tmp_path, "s.py", "--python", bare).stderr


TRICKY = """
import asyncio, dataclasses
class Base:
    __hidden = 3
    def get(self): return self.__hidden
@dataclasses.dataclass
class Child(Base):
    size: int = 2
    def get(self): return super().get() + self.size
def numbers():
    sent = yield 1
    yield from [sent]
async def twice(x): return 2 * x
match {"a": [1, 2]}:
    case {"a": [first, *rest]} if (n := len(rest)): found = first + n
for i, (j, *k) in enumerate([(1, 2, 3)]): pass
else: größe = f"{found:>{i + 3}} {k!r}"
g = numbers(); next(g)
result = [Child().get(), g.send(7), asyncio.run(twice(4)), größe, 0 < j < 2 or 1 / 0]
"""


def test_probes_do_not_change_what_code_computes():
    recorder, plain = Recorder(hold_tensors=False), {"__name__": __name__}
    probed = {PROBE: recorder.probe, "__name__": __name__}
    recorder.files.append(("m", "m.py", TRICKY))
    exec(recorder.compile(0), probed)
    exec(compile(ast.parse(TRICKY), "m.py", "exec"), plain)
    assert probed["result"] == plain["result"] == [5, 7, 8, "  2 [2, 3]", True]
    assert recorder.time > 50

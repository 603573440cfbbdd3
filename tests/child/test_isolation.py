"""What candidates, and other people's code above all, cannot reach. Every service here is the test's own."""

import contextlib
import os
import socket
import sys
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest
from support import new_environment, site_of, write

import reprogen
from reprogen.runner.interpreter import survey
from reprogen.runner.pool import Job, Pool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the kernel's part is Linux's")
NATIVE = "import ctypes, os, socket, struct\nlibc = ctypes.CDLL(None)\n"


@contextlib.contextmanager
def pool_of(path, folder, *, is_strangers, namespaces=True):
    python = survey(path, folder, [])
    if not python.installation.isolates or (namespaces and not python.installation.has_namespaces):
        pytest.skip("this kernel does not allow it")
    python = replace(python, installation=replace(python.installation, has_namespaces=namespaces))
    with Pool(python, folder, [], is_strangers=is_strangers) as pool:
        yield pool


@pytest.fixture(scope="module", params=[True, False], ids=["namespaces", "as in Docker"])
def namespaces(request):
    return request.param


@pytest.fixture(scope="module", params=[True, False], ids=["a stranger's", "the user's"])
def any_pool(request, bare, tmp_path_factory, namespaces):
    with pool_of(
        bare, tmp_path_factory.mktemp("s"), is_strangers=request.param, namespaces=namespaces
    ) as pool:
        yield pool


@pytest.fixture(scope="module")
def strangers(bare, tmp_path_factory, namespaces):
    with pool_of(bare, tmp_path_factory.mktemp("s"), is_strangers=True, namespaces=namespaces) as pool:
        yield pool


def ending(pool, code):
    (outcome,) = pool.run([Job(NATIVE + dedent(code), 60)])
    if outcome.error:
        return outcome.error.message
    return "passed" if outcome.passed else outcome.summary


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["TCP", "UDP"])
def test_no_local_service_is_reached(any_pool, kind):
    with socket.socket(type=kind) as service:
        service.bind(("127.0.0.1", 0))
        service.setblocking(False)
        if kind == socket.SOCK_STREAM:
            service.listen()
        port = service.getsockname()[1]
        ending(
            any_pool, f"s = socket.socket(type={kind.value})\ns.connect(('127.0.0.1', {port}))\ns.send(b'x')"
        )
        native = f"""
            s = libc.socket(2, {kind.value}, 0)
            libc.connect(s, struct.pack("H", 2) + struct.pack(">H4B8x", {port}, 127, 0, 0, 1), 16)
            libc.write(s, b"x", 1)
        """
        assert ending(any_pool, native) == "passed"
        with pytest.raises(BlockingIOError):
            service.accept() if kind == socket.SOCK_STREAM else service.recv(1)


def test_nor_one_behind_a_socket_file(any_pool):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as service:
        service.bind(path := f"{folder}/service")
        service.listen()
        assert "may not" in ending(any_pool, f"socket.socket(socket.AF_UNIX).connect({path!r})")
        native = f"""
            address = struct.pack("H", 1) + {path.encode()!r}
            if libc.syscall(444, None, 0, 1) >= 9:  # Landlock's version
                assert libc.connect(libc.socket(1, 1, 0), address, len(address)) == -1
        """
        assert ending(any_pool, native) == "passed"


def test_its_own_processes_still_talk(any_pool):
    code = """
        import multiprocessing.connection as talk
        with talk.Listener() as listener:
            if not os.fork():
                talk.Client(listener.address).send(7)
                os._exit(0)
            assert listener.accept().recv() == 7
    """
    assert ending(any_pool, code) == "passed"


@pytest.fixture
def staged():
    path = Path("/dev/shm", f"staged-{uuid.uuid4().hex}")
    path.write_text("data")
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize(
    "change",
    [
        "open(f, 'w')",
        "os.remove(f)",
        "libc.unlink(f.encode())",
        "from multiprocessing.shared_memory import SharedMemory\nSharedMemory(os.path.basename(f)).unlink()",
    ],
)
def test_what_others_have_in_shared_memory_stays(any_pool, staged, change):
    ending(any_pool, f"f = {str(staged)!r}\n{change}")
    assert staged.read_text() == "data"


def test_the_users_code_may_have_shared_memory_of_its_own(bare, tmp_path, staged, namespaces):
    code = f"import multiprocessing\nmultiprocessing.Lock()\nopen(f := '{staged}-new', 'w')\nos.remove(f)"
    with pool_of(bare, tmp_path, is_strangers=False, namespaces=namespaces) as pool:
        assert ending(pool, code) == "passed"


def test_a_stranger_reads_and_changes_nothing_of_the_users(strangers, tmp_path):
    secret = write(tmp_path, {"token": "secret"}) / "token"
    before = secret.stat()
    assert "may not read" in ending(strangers, f"open({str(secret)!r})")
    for path in (secret, tmp_path, f"/proc/{os.getpid()}/environ", f"/proc/{os.getpid()}/cmdline"):
        assert ending(strangers, f"assert libc.open({str(path).encode()!r}, 0) == -1") == "passed"
    changes = f"f = {bytes(secret)!r}\nlibc.chmod(f, 0), libc.truncate(f, 0), libc.utime(f, None)"
    assert ending(strangers, changes) == "passed"
    assert secret.stat() == before


def test_a_stranger_cannot_outlive_its_job(strangers):
    code = "if not os.fork():\n    os._exit(libc.setsid() != -1)\nassert os.wait()[1] == 0"
    assert ending(strangers, code) == "passed"


def test_a_post_sees_no_variable_of_the_shell(bare, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "secret")
    code = "# KeyError: None\nimport os\n{}[os.environ.get('DEMO_TOKEN')]"
    checked = reprogen.check(text=f"```python\n{code}\n```", run=True, python=bare, yes=True)
    assert len(checked.reproduced) == 1


def test_the_package_under_test_stays_an_import_and_its_checkout_unread(tmp_path):
    environment = new_environment(tmp_path / "env")
    files = {"ours/__init__.py": "def pick(n):\n    return [0][n]", ".env": "secret", "pyproject.toml": ""}
    checkout = write(tmp_path / "checkout", files)
    (site_of(environment) / "ours.pth").write_text(str(checkout))
    python = environment / "bin" / "python"
    result = reprogen.generate(
        text="```python\nimport ours\nours.pick(3)\n```", cwd=checkout, python=python, yes=True
    )
    assert result.confirmed
    assert result.code.endswith("import ours\n\nours.pick(3)\n")
    with pool_of(str(python), tmp_path, is_strangers=True, namespaces=False) as pool:
        assert "may not read" in ending(pool, f"open({str(checkout / '.env')!r})")


def test_without_the_kernels_help_a_post_needs_a_yes(bare, tmp_path, monkeypatch):
    python = survey(bare, tmp_path, [])
    python = replace(python, installation=replace(python.installation, has_landlock=False))
    for module in ("job", "checks.rerun"):
        monkeypatch.setattr(f"reprogen.{module}.survey", lambda *args: python)
    post = "```python\n# IndexError\nsizes = [1]\nsizes[3]\n```"
    with pytest.raises(reprogen.InputError, match="cannot isolate"):
        reprogen.generate(text=post)
    with pytest.raises(reprogen.InputError, match="cannot isolate"):
        reprogen.check(text=post, run=True)
    assert reprogen.generate(text=post, yes=True).confirmed
    assert reprogen.check(text=post, run=True, yes=True).reproduced


@pytest.mark.slow
def test_loader_workers_run_in_a_post_however_long_the_temporary_path(tmp_path):
    """They pass tensors through a socket file, whose address may have about 100 bytes."""
    code = "import torch\nassert list(torch.utils.data.DataLoader(torch.ones(2), num_workers=1))[0] == 1"
    (scratch := tmp_path / ("deep" * 30)).mkdir()
    with pool_of(sys.executable, scratch, is_strangers=True) as pool:
        assert ending(pool, code) == "passed"

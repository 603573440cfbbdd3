"""What the hints for an observed run check on its machine."""

import pytest
from known_messages import NO_ENGINE

from reprogen.hints import Machine, hints

CPU = {"python": "3.11.7", "system": "Linux x86_64", "torch": "2.13.0+cpu"}
CUDA = CPU | {"torch": "2.13.0+cu130", "cuda": "13.0"}
NOT_COMPILED = "AssertionError: Torch not compiled with CUDA enabled"
NO_GPUS = "RuntimeError: No CUDA GPUs are available"


def advice(line, versions, **environ):
    error_type, _, message = line.partition(": ")
    return hints(error_type, message, line, Machine(versions, environ))


def holding(folder, name):
    folder.mkdir(parents=True)
    (folder / name).touch()
    return str(folder)


def test_a_build_without_cuda_is_named_without_its_private_label():
    (hint,) = advice(NOT_COMPILED, CPU | {"torch": "2.13.0+acme"})
    assert "The torch here, 2.13.0, was built without CUDA." in hint
    assert "acme" not in hint


def test_a_mac_is_not_told_to_install_cuda():
    (hint,) = advice(NOT_COMPILED, CPU | {"system": "Darwin arm64"})
    assert '"mps"' in hint
    assert "install" not in hint


def test_a_cuda_build_that_sees_no_gpu():
    assert "was built for CUDA 13.0" in advice(NO_GPUS, CUDA)[0]
    assert "hides every GPU here" in advice(NO_GPUS, CUDA, CUDA_VISIBLE_DEVICES="")[0]


@pytest.mark.parametrize("versions", [{}, CPU | {"torch": "2.13.0+rocm7.0"}])
def test_nothing_is_claimed_of_an_unknown_build(versions):
    (hint,) = advice(NO_GPUS, versions)
    assert hint.startswith("torch sees no GPU")
    assert "The torch here" not in hint


def test_another_cudnn_comes_first_and_its_folder_is_not_named(tmp_path):
    other = holding(tmp_path / "acme/lib64", "libcudnn_cnn_train.so.8.9.4")
    found = advice(NO_ENGINE, CUDA, LD_LIBRARY_PATH=f"{tmp_path / 'missing'}:{other}")
    assert "Entry 2 of LD_LIBRARY_PATH here holds a cuDNN 8" in found[0]
    assert "acme" not in " ".join(found)


def test_another_cudnn_on_windows(tmp_path):
    other = holding(tmp_path / "bin", "cudnn64_9.dll")
    found = advice(NO_ENGINE, CUDA | {"system": "Windows AMD64"}, PATH=f"C:\\Windows;{other}")
    assert "Entry 2 of PATH here holds a cuDNN 9" in found[0]


def test_torchs_own_cudnn_in_front_makes_a_clash_less_likely(tmp_path):
    own = holding(tmp_path / "site-packages/nvidia/cudnn/lib", "libcudnn.so.9")
    other = holding(tmp_path / "cuda/lib64", "libcudnn.so.8")
    found = advice(NO_ENGINE, CUDA, LD_LIBRARY_PATH=f"{own}:{other}")
    assert "out of memory" in found[0]
    assert "No other comes first on LD_LIBRARY_PATH here." in found[2]


def test_the_environment_defaults_to_that_of_this_process(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "hides every GPU" in hints("RuntimeError", "No CUDA GPUs are available", "", Machine(CUDA))[0]

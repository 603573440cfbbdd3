"""Which imports a stranger can install, and which missing ones are obvious."""

import ast
import importlib
import re
import sys
from collections.abc import Iterator, Set

from .python import bound_names

# A fixed list, so that a file gets the same findings in the hook's bare environment as in anyone's own.
_PUBLIC = frozenset(
    """
    PIL absl accelerate ale_py albumentations apex attr attrs av bitsandbytes black boto3 botorch captum
    click cloudpickle cupy cv2 dask datasets decord deepspeed dgl diffusers dill e3nn einops evaluate
    executorch fairscale fairseq faiss fastai flash_attn flax fsspec functorch fvcore gdown gensim gpytorch
    gym gymnasium h5py httpx huggingface_hub hydra hypothesis ignite imageio IPython jax jaxtyping jinja2
    joblib keras kornia libcst librosa lightgbm lightning lightning_fabric lmdb loguru matplotlib ml_dtypes
    mlflow mmcv mmengine monai mpi4py networkx nibabel nltk numba numpy omegaconf onnx onnxruntime
    onnxscript opacus open_clip openvino opt_einsum optimum optuna packaging pandas peft plotly polars psutil
    pyarrow pydantic pynvml pyro pytest pytorch3d pytorch_lightning ray regex reprogen requests rich
    safetensors scipy seaborn segmentation_models_pytorch sentence_transformers sentencepiece setuptools
    skimage sklearn skorch soundfile spacy stable_baselines3 sympy tensorboard tensorboardX tensordict
    tensorflow tensorrt tiktoken timm tokenizers toml torch torch_geometric torch_scatter torch_sparse
    torch_tensorrt torch_xla torchao torchaudio torchcodec torchdata torchdiffeq torchinfo torchmetrics
    torchrec torchrl torchsummary torchtext torchtune torchvision torchviz tqdm transformers triton trl typer
    typing_extensions ultralytics vllm wandb webdataset wget xarray xformers xgboost yaml zarr __main__
    """.split()  # noqa: SIM905
)
_STANDARD = (
    "collections",
    "copy",
    "functools",
    "io",
    "itertools",
    "json",
    "math",
    "os",
    "random",
    "sys",
    "time",
)
_MODULES = {name: f"import {name}" for name in (*_STANDARD, "tempfile", "numpy", "torch", "torchvision")} | {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "nn": "from torch import nn",
    "optim": "from torch import optim",
    "F": "import torch.nn.functional as F",
}
_CLASSES = {
    "DataLoader": "from torch.utils.data import DataLoader",
    "TensorDataset": "from torch.utils.data import TensorDataset",
    "OrderedDict": "from collections import OrderedDict",
    "Path": "from pathlib import Path",
}
_ADVICE = "copy in the code that the repro needs"


def private_imports(tree: ast.Module, public: Set[str]) -> Iterator[tuple[ast.stmt, str]]:
    """Yield each import that a stranger could not install, with a message."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield node, f"a relative import needs the author's project; {_ADVICE}"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = (
                [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            )
            for name in dict.fromkeys(module.partition(".")[0] for module in modules):
                if not (name in sys.stdlib_module_names or name in _PUBLIC or name in public):
                    yield (
                        node,
                        f"`{name}` is not a known public package; {_ADVICE}, or list it in public-imports",
                    )


def obvious_import(name: str, tree: ast.Module) -> str | None:
    """The import that gives an undefined name its customary meaning, if its uses agree with that."""
    if name in bound_names(tree):
        return None
    nodes = list(ast.walk(tree))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    members = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
    if name not in _MODULES or len(members) != len(uses):
        return _CLASSES.get(name)
    if name in _STANDARD and not all(hasattr(importlib.import_module(name), m) for m in members):
        return None
    # `optim` is often an optimizer, and `F` torchvision's transforms.
    if name == "optim" and not all(member[0].isupper() or member == "lr_scheduler" for member in members):
        return None
    if name == "F" and any(re.search("^to_|resize|crop|flip|rotate|^adjust_", member) for member in members):
        return None
    return _MODULES[name]


def with_import(code: str, tree: ast.Module, statement: str) -> str:
    """Add an import below those at the top, or else below the docstring and the opening comments."""
    lines = code.split("\n")
    body = tree.body if ast.get_docstring(tree) is None else tree.body[1:]
    first = next(node for node in body if not isinstance(node, ast.Import | ast.ImportFrom))
    place = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
    if first is not body[0]:
        place = min(place, body[body.index(first) - 1].end_lineno or place)
    else:
        above = place
        while above and lines[above - 1].startswith("#"):
            above -= 1
        # Comments stay with their statement, unless they open the file.
        if above:
            place = above
        elif place > 0 and "reprogen: ignore" in lines[place - 1]:
            place -= 1
    lines.insert(place, statement)
    return "\n".join(lines)

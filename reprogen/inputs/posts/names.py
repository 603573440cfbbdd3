"""The names that a post uses before it has them: imports left out, and definitions shown further down."""

import ast
import re

from ...text.imports import obvious_import
from ...text.python import bound_names
from ..nodata.trees import Function, Import, after_imports, keys, last_name, require, undefined

_SOURCES = {
    "torch.utils.data": "Dataset IterableDataset Subset random_split WeightedRandomSampler",
    "torch.autograd": "Variable Function",
    "torch.nn": "init Module Parameter Sequential Linear Conv1d Conv2d ReLU Dropout CrossEntropyLoss MSELoss",
    "torch.nn.utils": "clip_grad_norm_",
    "torch.nn.utils.rnn": "pad_sequence pack_padded_sequence pad_packed_sequence",
    "torch.optim": "Adam AdamW SGD RMSprop lr_scheduler",
    "torch.optim.lr_scheduler": "StepLR OneCycleLR CosineAnnealingLR ReduceLROnPlateau",
    "torch.cuda.amp": "autocast GradScaler",
    "torch": "Tensor",
    "torchvision": "transforms datasets models",
    "tqdm": "tqdm trange",
    "PIL": "Image",
    "sklearn.model_selection": "train_test_split",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler StandardScaler",
    "collections": "Counter defaultdict deque namedtuple",
    "copy": "deepcopy",
    "dataclasses": "dataclass",
    "functools": "partial",
    "typing": "Any Callable Dict List Optional Tuple Union",
}
_IMPORTS = {
    name: f"from {module} import {name}" for module, names in _SOURCES.items() for name in names.split()
}
_IMPORTS |= {
    name: f"import {name}" for name in ("argparse", "csv", "gc", "logging", "pickle", "re", "warnings")
}
_IMPORTS |= {"pl": "import pytorch_lightning as pl", "dist": "import torch.distributed as dist"}


def add_imports(tree: ast.Module, spared: set[str]) -> list[str]:
    """The names in `spared` stay undefined. Returns notes."""
    names = [name for name in undefined(tree) if name not in spared]
    found = [statement for name in names if (statement := obvious_import(name, tree) or _usual(name, tree))]
    for statement in found:
        require(tree, statement)
    return [f"Added `{statement}`." for statement in found]


def _usual(name: str, tree: ast.Module) -> str | None:
    if name in bound_names(tree):
        return None
    members = [n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute) and last_name(n.value) == name]
    if name == "tqdm" and "tqdm" in members:
        return "import tqdm"
    is_module = name in ("transforms", "datasets", "models", "init", "dist", "pl")
    return _IMPORTS.get(name) if members or not is_module else None


def in_running_order(tree: ast.Module, spared: set[str]) -> list[str]:
    """People show the line that fails first, and the model below it. Returns notes."""
    moved: list[ast.stmt] = []
    while True:
        names = undefined(tree).keys() - spared
        late = [node for node in tree.body if node not in moved and _defined(node) & names]
        if not late:
            return [f"Moved line {node.lineno} above its first use." for node in moved]
        moved.append(node := late[0])
        users = (i for i, other in enumerate(tree.body) if keys(other) & _defined(node))
        place = min(after_imports(tree) if isinstance(node, Import) else next(users), tree.body.index(node))
        tree.body.remove(node)
        tree.body.insert(place, node)


def _defined(node: ast.stmt) -> set[str]:
    """Only what means the same wherever it stands: a later `x = ...` may be another `x`."""
    match node:
        case ast.Import() | ast.ImportFrom():
            return bound_names(node)
        case _ if isinstance(node, Function | ast.ClassDef):
            return {node.name}
        case ast.Assign([ast.Name(name)], value) if name not in keys(value):
            is_built = re.match(r"([\w.]+\.)?([A-Z]\w*|device)\(|'cuda", ast.unparse(value))
            return {name} if is_built or isinstance(value, ast.Constant) else set()
    return set()

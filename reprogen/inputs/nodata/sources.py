"""Which calls read data, and what they would have given."""

import ast
import re
from collections.abc import Sequence

from .trees import calls, expression, last_name, remove, rewrite, statements
from .uses import Kind

_ARRAY_FILES = r"(np|numpy)\.(load|loadtxt|genfromtxt|fromfile|memmap)"
_READS = re.compile(
    rf"""{_ARRAY_FILES} | torch\.(jit\.|hub\.)?load | (io\.|gzip\.|Image\.)?open | os\.(listdir|walk|scandir)
      | (glob\.)?i?glob | .*\.(r?glob|iterdir|read_text|read_bytes|open) | h5py\.File
      | (.*\.)?(read_(csv|parquet|excel|json|pickle|table|feather|hdf|sql|image)|imread|loadmat|load_file)
      | (.*\.)?(ImageFolder|load_dataset|load_from_disk|fetch_\w+|from_pretrained|urlopen|urlretrieve)
      | (torchvision\.|torchaudio\.)?(datasets|dsets?)\.[A-Z]\w+ | (Fashion|K|E)?MNIST | CIFAR100?
      | (joblib|librosa|torchaudio|nib|nibabel)\.load | (sf|soundfile|wavfile)\.read | requests\.get
      | (.*\.)?SummaryWriter | sqlite3\.connect | os\.path\.getsize
    """,
    re.VERBOSE,
)
_WRITES = re.compile(r"save\w*|to_(csv|parquet|json|pickle)|write_(text|bytes)|dump")
_HOUSEKEEPING = re.compile(
    r"(os\.(makedirs|mkdir|chdir|system)|shutil\.\w+|drive\.mount|[\w.]+\.(mkdir|to_csv)|Path\(.*\)\.mkdir)\("
)
_ARRAYS = re.compile(
    rf"{_ARRAY_FILES}|(np|numpy)\.(as)?array|np\.(v?stack|concatenate)|.*\.(to_numpy|imread)"
)
_TENSORS = re.compile(r"torch\.(load|tensor|as_tensor|stack|cat)|(.*\.)?read_image")


class Files:
    def __init__(self, trees: Sequence[ast.Module], present: Sequence[str]) -> None:
        """`present` are the files that will lie beside the program."""
        writes = [call for tree in trees for call in calls(tree) if _writes(call)]
        places = [
            part for call in writes for part in (*call.args[:2], getattr(call.func, "value", call.func))
        ]
        self._readable = {ast.unparse(place) for place in places}
        formats = {name.rpartition(".")[2].replace("yml", "yaml") for name in present}
        for node in (
            node
            for tree in trees
            for node in statements(tree)
            if isinstance(node, ast.Assign | ast.Return | ast.With)
        ):
            code = ast.unparse(node)
            named = re.findall(r"([\w.-]+\.\w+)'", code)
            is_parsed = any(re.search(rf"\b{form}\w*\.\w*load", code) for form in formats)
            if all(any(file.endswith(name) for file in present) for name in named) and (named or is_parsed):
                self._readable |= {
                    _place(call) for call in calls(node) if last_name(call) in ("open", "read_text")
                }

    def reads(self, call: ast.Call) -> bool:
        """Whether it needs a file or a download that the program does not make itself."""
        is_reader = _READS.fullmatch(ast.unparse(call.func)) and not _writes(call)
        return bool(is_reader) and _place(call) not in self._readable


def in_own_folder(tree: ast.Module) -> list[int]:
    """Make it write beside itself, where it may. Returns the lines that changed."""
    names: dict[str, str] = {}
    for call in filter(_writes, calls(tree)):
        callee = ast.unparse(call.func)
        given = call.args[callee == "torch.save" :] if callee in ("torch.save", "np.save", "open") else []
        if given and not re.fullmatch(r"'[\w.-]+'|\w*buf\w*|fp?", ast.unparse(given[0])):
            names.setdefault(
                ast.unparse(given[0]), f"'saved{len(names) + 1}{'.npy' * (callee == 'np.save')}'"
            )
    lines = [node.lineno for node in remove(tree, lambda node: _HOUSEKEEPING.match(ast.unparse(node)))]
    for call in calls(tree):
        if _writes(call) or _READS.fullmatch(ast.unparse(call.func)):
            lines += rewrite(
                call, lambda n: expression(names[code]) if (code := ast.unparse(n)) in names else None
            )
    return lines


def kind_of(node: ast.expr) -> Kind | None:
    """What an expression over missing data would be, where its form tells."""
    match node:
        case ast.Call(function) if _ARRAYS.fullmatch(ast.unparse(function)):
            return None if ".npz" in ast.unparse(node) else Kind.ARRAY
        case ast.Call(function, keywords=options) if _TENSORS.fullmatch(ast.unparse(function)):
            return None if any(option.arg == "dtype" for option in options) else Kind.TENSOR
        case ast.Attribute(attr="values"):
            return Kind.ARRAY
        case ast.Call(ast.Name("len") | ast.Attribute(attr="nunique")) | ast.Subscript(
            ast.Attribute(attr="shape")
        ):
            return Kind.NUMBER
    return None


def _writes(call: ast.Call) -> bool:
    modes = [*call.args[-2:], *(option.value for option in call.keywords if option.arg == "mode")]
    is_for_writing = any(re.fullmatch(r"'[wax][bt+]*'", ast.unparse(mode)) for mode in modes)
    return bool(_WRITES.fullmatch(last_name(call))) or (
        last_name(call) in ("open", "File") and is_for_writing
    )


def _place(call: ast.Call) -> str:
    return ast.unparse(call.args[0] if call.args else getattr(call.func, "value", call))

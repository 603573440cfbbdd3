"""The calls that read, write, download or otherwise touch the world outside a program."""

import enum
import functools
import re
import sys


class Effect(enum.Enum):
    """What a call does outside the program."""

    SCRATCH = "makes its own data, in memory or in a temporary place"
    OPENS = "opens a file, to read or to write as its mode says"
    READS = "reads a file or a folder"
    DOWNLOADS = "downloads, unless it is given a local path"
    WRITES = "writes a file"
    STORES = "opens a log or a database, which it makes if there is none"
    HOUSEKEEPING = "makes, moves, removes or mounts files and folders"
    CHANGES_FOLDER = "enters a folder, which must be there"
    SHELL = "runs another program"
    OTHER = "uses the terminal or the interpreter's own state, or belongs to a module that does I/O"


# `*` is any part of one name, and `**.` is any owner or none. The first row that fits a call decides.
_CALLS = {
    Effect.SCRATCH: """
        io.BytesIO io.StringIO BytesIO StringIO tempfile.* **.datasets.Fake* **.datasets.Dataset*
    """,
    Effect.OPENS: """
        builtins.open io.open codecs.open gzip.open bz2.open lzma.open tarfile.open h5py.File zipfile.ZipFile
    """,
    Effect.READS: """
        torch.load torch.jit.load torch.export.load torch.from_file
        numpy.**.load* numpy.**.genfromtxt numpy.**.fromfile numpy.**.memmap numpy.**.NpzFile
        pandas.**.read_* polars.read_* polars.scan_* pyarrow.*.read_*
        **.read_csv **.read_parquet **.read_excel **.read_json **.read_pickle **.read_table **.read_feather
        **.read_hdf **.read_sql
        joblib.load librosa.load torchaudio.load onnx.load nibabel.load soundfile.read **.wavfile.read
        lmdb.open **.OmegaConf.load **.Image.open **.imread **.loadmat **.read_image **.read_video
        **.VideoCapture **.InferenceSession **.load_file **.safe_open **.load_from_checkpoint
        **.load_from_disk **.ImageFolder **.DatasetFolder
        datasets.[A-Z]* torchvision.datasets.[A-Z]* torchaudio.datasets.[A-Z]*
        MNIST FashionMNIST KMNIST EMNIST CIFAR10 CIFAR100
        os.listdir os.scandir os.walk os.path.getsize glob iglob glob.glob glob.iglob
    """,
    Effect.DOWNLOADS: """
        torch.hub.load transformers.pipeline **.from_pretrained **.load_dataset **.hf_hub_download
        **.snapshot_download **.load_state_dict_from_url **.load_url **.download_url* **.SentenceTransformer
        **.urlopen **.urlretrieve requests.get requests.post requests.request httpx.get httpx.post
        httpx.request wget.download* gdown.download* nltk.download*
        sklearn.datasets.fetch_* datasets.fetch_* fetch_openml fetch_california_housing fetch_covtype
        fetch_20newsgroups* fetch_lfw_* fetch_olivetti_faces fetch_kddcup99 fetch_rcv1 fetch_ucirepo
    """,
    Effect.WRITES: """
        torch.save torch.jit.save torch.export.save torch.onnx.export numpy.**.save*
        **.save* **.dump **.to_csv **.to_parquet **.to_json **.to_pickle
    """,
    Effect.STORES: "**.SummaryWriter sqlite3.connect",
    Effect.HOUSEKEEPING: "os.makedirs os.mkdir shutil.* **.drive.mount",
    Effect.CHANGES_FOLDER: "os.chdir",
    Effect.SHELL: "os.system subprocess.*",
    Effect.OTHER: """
        builtins.print builtins.input builtins.exit builtins.quit builtins.breakpoint builtins.help
        builtins.exec builtins.eval builtins.globals builtins.locals builtins.__import__
        torch.serialization torch.jit._serialization torch.hub torch.utils.model_zoo torch.profiler
        torch.utils.tensorboard
    """,
}
# These act on the path that they are called on, not on an argument.
_PATH_METHODS = {
    "open": Effect.OPENS,
    **dict.fromkeys(("read_text", "read_bytes", "iterdir", "glob", "rglob"), Effect.READS),
    **dict.fromkeys(("write_text", "write_bytes", "touch"), Effect.WRITES),
    "mkdir": Effect.HOUSEKEEPING,
}
# What code that shows no imports means by a name.
_CUSTOMARY = {
    "open": "builtins.open",
    "np": "numpy",
    "pd": "pandas",
    "nib": "nibabel",
    "sf": "soundfile",
    "dset": "datasets",
    "dsets": "datasets",
}
_ANY_OWNER = "**."


def effect_of(callee: str) -> Effect | None:
    """Look up a call as code spells it, such as `np.load` or `model.save`."""
    first, dot, rest = callee.partition(".")
    return _look_up(_CUSTOMARY.get(first, first) + dot + rest, any_owner=True)


def effect_of_path_method(method: str) -> Effect | None:
    """Look up a method of `pathlib.Path` by its bare name."""
    return _PATH_METHODS.get(method)


@functools.lru_cache(maxsize=1 << 12)  # each draft asks again, for every name in the program
def has_outside_effect(dotted_path: str) -> bool:
    """Tell whether the object at this import path, or a module or class that holds it, touches the outside.

    A name alone proves little: `save_for_backward` writes nothing. It counts only for a third party's
    download, as torch's own `Embedding.from_pretrained` just wraps a tensor.
    """
    names = dotted_path.split(".")
    holders = [".".join(names[:count]) for count in range(1, len(names) + 1)]
    if any(_look_up(holder, any_owner=False) not in (None, Effect.SCRATCH) for holder in holders[1:]):
        return True
    is_third_party = names[0] != "torch" and names[0] not in sys.stdlib_module_names
    return is_third_party and any(_look_up(h, any_owner=True) is Effect.DOWNLOADS for h in holders[1:])


def _look_up(name: str, *, any_owner: bool) -> Effect | None:
    return next((effect for effect in _CALLS if _pattern(effect, any_owner).fullmatch(name)), None)


@functools.cache
def _pattern(effect: Effect, any_owner: bool) -> re.Pattern[str]:
    entries = [entry for entry in _CALLS[effect].split() if any_owner or not entry.startswith(_ANY_OWNER)]
    wildcards = {_ANY_OWNER: r"(?:.*\.)?", "*": r"\w*", ".": r"\."}
    return re.compile(re.sub(r"\*\*\.|[*.]", lambda found: wildcards[found[0]], "|".join(entries)))

"""Read the arguments of library calls off the failing stack, where no probe could see them."""

import contextlib
import inspect
import sys
from types import FrameType
from typing import Any

from .describe import Describer, Json
from .snapshot import ATOMS

_FUNCTIONS = (
    "torch.nn.functional",
    "torch",
    "torch.nn.utils.rnn",
    "torch.nn.utils",
    "torch.nn.init",
    "torch.utils.data",
)
_MAX_SAMPLES = 1024
_MAX_KEYS = 8  # of each kind of difference in a checkpoint


def library_calls(frames: list[FrameType | None], describer: Describer) -> dict[int, Json]:
    """Describe the library calls on a stack, by position. `frames` has None for the user's own."""
    found: dict[int, Json] = {}
    last_own = max((i for i, frame in enumerate(frames) if frame is None), default=-1)
    for index, frame in enumerate(frames):
        readers = (_loader, _layer, _checkpoint, _function, _new_loader) if index > last_own else (_loader,)
        for read in readers if frame else ():
            with contextlib.suppress(Exception):  # these rest on the names of torch's variables
                if frame and (call := read(frame, describer)):
                    found[index] = {"is": "call", "form": read.__name__.lstrip("_"), **call}
    return found


def _call(describer: Describer, callee: Any, args: Any, keywords: dict[str, Any]) -> Json:
    return {
        "callee": describer.value(callee),
        "args": [_sized(describer, argument) for argument in args],
        "keywords": [[name, describer.value(argument)] for name, argument in keywords.items()],
    }


def _sized(describer: Describer, value: Any) -> Json:
    """A dataset counts as a list of its length."""
    if not isinstance(value, sys.modules["torch.utils.data"].Dataset):
        return describer.value(value)
    empty, size = describer.value([]), len(value)
    return {"is": "object", "cls": empty["cls"], "numbers": size} if size else empty


def _is(frame: FrameType, module: str, function: str) -> bool:
    return (frame.f_globals.get("__name__"), frame.f_code.co_name) == (module, function)


def _layer(frame: FrameType, describer: Describer) -> Json | None:
    if not _is(frame, "torch.nn.modules.module", "_call_impl"):
        return None
    return _call(describer, *(frame.f_locals[name] for name in ("self", "args", "kwargs")))


def _function(frame: FrameType, describer: Describer) -> Json | None:
    name = frame.f_code.co_name
    homes = {home: getattr(sys.modules.get(home), "__dict__", {}).get(name) for home in _FUNCTIONS}
    home = next((h for h, f in homes.items() if getattr(f, "__code__", None) is frame.f_code), None)
    if home is None or name.startswith("_"):
        return None
    args, keywords = [], {}
    function: Any = homes[home]
    for parameter in inspect.signature(function).parameters.values():
        value = frame.f_locals[parameter.name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            args += value
        elif parameter.default is parameter.empty:
            args.append(value)
        elif type(value) not in ATOMS or value != parameter.default:
            keywords[parameter.name] = value
    callee = {"is": "definition", "form": "function", "module": home, "name": name}
    return _call(describer, None, args, keywords) | {"callee": callee}


def _new_loader(frame: FrameType, describer: Describer) -> Json | None:
    if not _is(frame, "torch.utils.data.dataloader", "__init__"):
        return None
    callee = {"is": "definition", "form": "function", "module": "torch.utils.data", "name": "DataLoader"}
    keywords = {name: frame.f_locals[name] for name in ("batch_size", "shuffle")}
    return _call(describer, None, [frame.f_locals["dataset"]], keywords) | {
        "callee": callee,
        "form": "function",
    }


def _loader(frame: FrameType, describer: Describer) -> Json | None:
    """Its arguments are the samples that could not be collated."""
    if not _is(frame, "torch.utils.data._utils.fetch", "fetch"):
        return None
    data: Any = sys.modules["torch.utils.data"]
    fetcher, samples = frame.f_locals["self"], frame.f_locals["data"]
    keywords = {"batch_size": len(samples[:_MAX_SAMPLES])}
    if fetcher.collate_fn is not data.default_collate:
        keywords["collate_fn"] = fetcher.collate_fn
    if data.get_worker_info():
        keywords["num_workers"] = 1
    return _call(describer, data.DataLoader, samples[:_MAX_SAMPLES], keywords)


def _checkpoint(frame: FrameType, describer: Describer) -> Json | None:
    """How the checkpoint differs from the model's own state. Its argument has what the model's lacks."""
    if not _is(frame, "torch.nn.modules.module", "load_state_dict"):
        return None
    theirs, ours = frame.f_locals["state_dict"], frame.f_locals["self"].state_dict()
    added, removed = _prefix(theirs, ours), _prefix(ours, theirs)
    renamed = {added + key.removeprefix(removed): value for key, value in ours.items()}
    missing = [key for key in renamed if key not in theirs]
    unexpected = [key for key in theirs if key not in renamed]
    resized = [key for key in renamed if key in theirs and theirs[key].shape != renamed[key].shape]
    differing = {key: theirs[key] for key in (*unexpected[:_MAX_KEYS], *resized[:_MAX_KEYS])}
    nested = [key for key in unexpected if isinstance(theirs[key], dict) and theirs[key].keys() & ours.keys()]
    keywords = {"added": added, "removed": removed, "missing": missing[:_MAX_KEYS], "nested": nested[:1]}
    return _call(describer, None, [differing], keywords)


def _prefix(longer: Any, shorter: Any) -> str:
    """What all keys of one have in front of those of the other, such as `module.`."""
    parts = next(iter(longer)).split(".")
    prefixes = (".".join(parts[:count]) + "." for count in range(1, len(parts)))
    is_new = not any(key in longer for key in shorter)
    return next((p for p in prefixes if is_new and any(p + key in longer for key in shorter)), "")

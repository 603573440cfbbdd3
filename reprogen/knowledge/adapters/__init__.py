"""What is known of the libraries that drive training: a file for each. The rest of reprogen asks here."""

import itertools
from collections.abc import Callable, Iterable

from ..packages import SPAWN
from . import accelerate, lightning, transformers
from .base import Adapter

ADAPTERS: tuple[Adapter, ...] = (
    accelerate.ADAPTER,
    lightning.ADAPTER,
    transformers.ADAPTER,
    Adapter(title="`mp.spawn`", runs_under=(SPAWN,)),
)


def known(field: Callable[[Adapter], tuple[str, ...]]) -> tuple[str, ...]:
    """One field of all the adapters together, since libraries that have none often copy their names."""
    return tuple(itertools.chain.from_iterable(map(field, ADAPTERS)))


def frameworks_among(paths: Iterable[str]) -> set[str]:
    """The titles of the libraries that these dotted names belong to."""
    return {
        adapter.title
        for path in paths
        for adapter in ADAPTERS
        if any(f"{path}.".startswith(f"{root}.") for root in adapter.runs_under)
    }

"""Join a process that `multiprocessing` has started with a new interpreter."""

import json

from .config import RunConfig
from .execute import Execution


def main(text: str, origin: str) -> None:
    """Guard and watch this process as its parent is. Both arguments are JSON: a `RunConfig` and a stack."""
    config = RunConfig.from_json(text)
    if config.confinement:
        from .guard import Guard

        # The kernel's rules are inherited.
        Guard(config.confinement, config.installation).install(kernel=False)
    Execution(config).join(json.loads(origin))

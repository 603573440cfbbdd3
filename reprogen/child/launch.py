"""Entry point: `python launch.py MODULE ARG...` calls `main(ARG...)` of one module of this package."""

import sys

AT_START = frozenset(sys.modules)  # what any script finds imported
PACKAGE = "_reprogen_child"


def launch(module: str, *args: str) -> None:
    """Load this package by its path, and call `main` of one of its modules."""
    import importlib.util
    import os

    folder = os.path.dirname(os.path.abspath(__file__))
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    vars(sys.modules[PACKAGE])["AT_START"] = AT_START
    importlib.import_module(f"{PACKAGE}.{module}").main(*args)


if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]
    launch(*sys.argv[1:])

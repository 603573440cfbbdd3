"""The real run of the user's script."""

import faulthandler
import io
import os
import sys

from .execute import Execution
from .lifetime import WHERE, end_with_parent
from .order import Order


def main(path: str) -> None:
    end_with_parent()
    order = Order.load(path)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # it shares a pipe with stderr
    if WHERE:
        stacks = os.open(os.path.join(order.output, "stacks.txt"), os.O_WRONLY | os.O_CREAT)
        faulthandler.register(WHERE, stacks, all_threads=False)
    error = Execution(order).run()
    if isinstance(error, SystemExit):
        raise error
    if error is not None:
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)

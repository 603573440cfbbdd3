"""Join a process that `multiprocessing` has started with a new interpreter."""

import json

from .execute import Execution
from .order import Order


def main(text: str, origin: str) -> None:
    order = Order.from_json(text)
    if order.confinement:
        from .guard import Guard

        Guard(order.confinement, order.installation).install(kernel=False)  # the kernel's rules are inherited
    Execution(order).join(json.loads(origin))

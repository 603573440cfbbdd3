"""When the server starts interpreters ahead of time."""

import pytest

from reprogen.child import server

FORK, FRESH = {"fresh": False, "hash_seed": None}, {"fresh": True, "hash_seed": None}
SEEDED = {"fresh": True, "hash_seed": 3}


@pytest.mark.parametrize(
    ("can_fork", "batches", "started"),
    [
        (True, [FORK, FORK, FRESH, SEEDED, FORK], [1, 0, 0, 0, 0]),
        (True, [FORK, FRESH, FORK, FORK, FRESH, FRESH], [1, 0, 0, 1, 1, 1]),
        (False, [FORK, FORK, FRESH, FORK, FORK], [2, 1, 0, 2, 1]),
    ],
)
def test_restocking(monkeypatch, can_fork, batches, started):
    monkeypatch.setattr(server, "_start", lambda *args, **options: object())
    standby, counts = server._Standby(), []
    for request in batches:
        if request is FRESH or not can_fork:
            del standby._waiting[:1]
        before = len(standby._waiting)
        standby.restock([request], can_fork=can_fork)
        counts.append(len(standby._waiting) - before)
    assert counts == started

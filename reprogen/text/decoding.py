"""The bytes of a post or a log as text."""

from collections.abc import Iterable, Iterator

import webencodings


def decoded(blocks: Iterable[bytes]) -> Iterator[str]:
    """Decode blocks by their byte order mark, or else as UTF-8 with bad bytes replaced."""
    return webencodings.iter_decode(blocks, webencodings.UTF8)[0]

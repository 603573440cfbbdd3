"""Wrap sentences for a terminal."""

import textwrap


def wrapped(text: str, width: int, first: str, margin: str) -> str:
    """Wrap text between words only, so that flags, paths and addresses stay whole, to be copied."""
    return textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )

"""Fill in templates, with a checksum that tells reprogen's output from an edited copy."""

import hashlib
import re
from importlib import resources
from string import Template

from .._version import __version__

# The last one counts: a report holds the repro's stamp before its own.
_STAMP = re.compile(r"(?s)(.*Made by reprogen \S+, checksum )([0-9a-f]{8})(.*)")
_BLANK = "0" * 8


def template(name: str) -> str:
    """The text of a file in `templates/`."""
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def fill(name: str, **fields: str) -> str:
    """Fill in a template, with reprogen's version and the checksum of the result."""
    unsigned = Template(template(name))
    checksum = _checksum(unsigned.substitute(fields, version=__version__, checksum=_BLANK))
    return unsigned.substitute(fields, version=__version__, checksum=checksum)


def is_unedited(text: str) -> bool:
    """Tell whether a text has reprogen's stamp, with a checksum that still holds."""
    found = _STAMP.fullmatch(text)
    return found is not None and found[2] == _checksum(found[1] + _BLANK + found[3])


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]

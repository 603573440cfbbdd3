"""What access tokens, keys and passwords look like. Both masking and `reprogen check` go by this list."""

import re
from typing import NamedTuple


class Token(NamedTuple):
    """One kind of secret, and how to recognise it."""

    kind: str
    pattern: re.Pattern[str]  # its group is the secret part
    sure_from: int  # a shorter secret is masked, but is no finding: that would stop a commit


TOKENS = [
    Token(kind, re.compile(pattern), sure_from)
    for kind, pattern, sure_from in (
        ("a Hugging Face token", r"\bhf_(?![a-z]{1,19}(?:_|\b))([A-Za-z0-9]{8,})", 20),
        ("a GitHub token", r"\b(?:gh[pousr]|github_pat)_(\w{8,})", 20),
        ("a GitLab token", r"\bglpat-([\w-]{8,})", 20),
        ("a Slack token", r"\bxox[a-z]-([\w-]{8,})", 20),
        ("an AWS key", r"\bA[KS]IA([A-Z0-9]{8,})", 16),
        ("a Google key", r"\bAIza([\w-]{8,})", 35),
        ("an API key", r"(?<![\w-])sk-((?=[\w-]*\d)[\w-]{8,})", 20),
        ("a web token", r"(?<![\w-])eyJ[\w-]{8,}(?:\.eyJ[\w-]{10,}\.([\w-]+))?", 10),
        ("a private key", r"-----BEGIN ([A-Z ]*PRIVATE KEY)-----", 0),
        ("a password in a URL", r"://[^\s/:@]{1,255}:([^\s/@]{4,255})@\w", 0),
        (
            "a credential",
            r"(?i)(?:api_?key|secret(?:_access)?(?:_key)?|token|passw(?:or)?d|login\(key)[\"'\]]{0,2} ?[:=] ?"
            r"[\"']((?=[\w+/=-]*\d)(?=[\w+/=-]*[a-z])[\w+/=-]{8,})[\"']",
            16,
        ),
    )
]

"""The findings and the result that `check` returns."""

from dataclasses import asdict, dataclass
from typing import Any

JSON_VERSION = 1
CODES = (
    "malformed-file",
    "invalid-template",
    "missing-repro",
    "missing-traceback",
    "missing-versions",
    "unfenced-code",
    "unclosed-fence",
    "extra-fence",
    "curly-quotes",
    "syntax-error",
    "undefined-name",
    "local-file",
    "download",
    "private-import",
    "home-path",
    "token",
    "unformatted",
    "unknown-code",
    "missing-header",
    "not-reproduced",
)


@dataclass(frozen=True, kw_only=True, order=True)
class Finding:
    """One thing that is wrong, at one line of one file."""

    path: str
    line: int
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.code} {self.message}"


@dataclass(frozen=True, kw_only=True)
class Snippet:
    """Python code that was checked, without its fence, quote marks or prompts."""

    path: str
    line: int
    source: str


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """What a check found, mended and ran."""

    findings: tuple[Finding, ...] = ()  # with `fix`, those that remain
    snippets: tuple[Snippet, ...] = ()
    fixed: tuple[str, ...] = ()  # the paths that `fix` changed
    reproduced: tuple[Snippet, ...] = ()  # those that `run` saw fail as their headers say
    text: str | None = None  # the text that was passed in, as `fix` left it

    @property
    def exit_status(self) -> int:
        """The status that `reprogen check` exits with."""
        return 1 if self.findings or self.fixed else 0

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. It holds no source, which may hold the very token that was found."""
        return {
            "version": JSON_VERSION,
            "exit_status": self.exit_status,
            "findings": [asdict(finding) for finding in self.findings],
            "fixed": list(self.fixed),
            "reproduced": [{"path": snippet.path, "line": snippet.line} for snippet in self.reproduced],
        }

"""A secret that is sent in a header and shown nowhere."""

from pathlib import Path

from hermes_tui.model.times import relative


class Token:
    """Not a tuple or a string, so that no repr, log or crash report can spell it."""

    __slots__ = ("_secret", "expires", "source")

    def __init__(self, secret: str, source: Path, expires: float | None = None) -> None:
        self._secret = secret
        self.source = source
        self.expires = expires

    def header(self) -> str:
        return f"Bearer {self._secret}"

    def struck_from(self, text: str) -> str:
        return text.replace(self._secret, "[token]")

    def describe(self, now: float) -> str:
        if self.expires is None:
            return f"from {self.source}"
        verb = "expires" if self.expires > now else "expired"
        return f"from {self.source}, {verb} {relative(self.expires, now)}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Token) and self._secret == other._secret

    def __hash__(self) -> int:
        return hash(self._secret)

    def __repr__(self) -> str:
        return f"<token from {self.source}>"

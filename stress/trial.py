"""One command that goes far past a limit."""

from dataclasses import dataclass, field


@dataclass
class Trial:
    name: str
    # The refusal must have these words.
    words: str
    suite: dict[str, object] | str = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    fault: str | None = None
    command: tuple[str, ...] = ("run", "suite.yaml")
    settings: dict[str, str] = field(default_factory=dict)

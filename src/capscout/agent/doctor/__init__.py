"""Implements `capscout doctor`, which finds setup problems and says how to fix them.

It checks each harness (a coding agent such as Claude Code). The `examine` module runs all the
checks. `integration` checks capscout's prompt hook and MCP server, and `context` checks how much of
the model's context window the installed skills and servers use.
"""

from attrs import frozen


@frozen
class Check:
    """One line of the doctor's report."""

    topic: str  # The category, such as "hook" or "budget".
    ok: bool
    message: str
    fix: str | None = None  # The command or manual step that fixes the problem.

    def to_dict(self) -> dict[str, object]:
        return {"topic": self.topic, "ok": self.ok, "says": self.message, "mend": self.fix}

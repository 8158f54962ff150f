"""One verdict of the doctor."""

from attrs import frozen


@frozen
class Check:
    topic: str  # hook, server, setup, shelf, budget, unused, shadowed, duplicate, silenced, broken
    ok: bool
    says: str
    mend: str | None = None  # The command, or the step, that mends the fault.

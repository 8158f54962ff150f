"""Checks each harness for `capscout doctor`, and gives the command that fixes each fault.

`examine` runs all the checks. `integration` checks capscout's own hook and server, and `context`
checks what skills and servers cost in the model's context.
"""

from attrs import frozen


@frozen
class Check:
    """One line of the doctor's report. Its fields are those of the JSON output."""

    topic: str  # Such as hook, server, budget or broken.
    ok: bool
    says: str
    mend: str | None = None  # The command, or the step, that fixes the fault.

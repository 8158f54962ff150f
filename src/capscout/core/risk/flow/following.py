from capscout.core.risk.flow.analysis import analyse as followed  # FORWARD
from capscout.core.risk.flow.analysis import is_risky_shell  # FORWARD

__all__ = ["followed", "is_risky_shell"]  # FORWARD

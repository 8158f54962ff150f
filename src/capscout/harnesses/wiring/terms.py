# ruff: noqa  # FORWARD
# fmt: off
from capscout.harnesses.registration.servers import Registration as Wiring  # noqa: F401  # FORWARD
from capscout.harnesses.targets import portable_id as portable_id  # noqa: F401  # FORWARD
from capscout.harnesses.targets import pinned_target as pinned_target  # noqa: F401  # FORWARD
from capscout.harnesses.targets import install_command as install_command  # noqa: F401  # FORWARD
from capscout.harnesses.targets import slug_of as slug_of  # noqa: F401  # FORWARD
__all__ = ["Wiring", "install_command", "pinned_target", "portable_id", "slug_of"]  # FORWARD

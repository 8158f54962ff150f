"""The remote services, with one package for each. They register as any plugin does."""

from capscout.sources.memory import MemorySource
from capscout.sources.web import WebSource
from capscout.tools.toolbox import Toolbox

__all__ = ["MemorySource", "Toolbox", "WebSource"]

"""The sources (which search) and fetchers (which download) for remote services.

`services.py` lists them all.
"""

from typing import TYPE_CHECKING

import lazy_loader

from capscout.sources.memory import MemorySource
from capscout.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from capscout.sources.web import WebSource
else:
    __getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"web": ["WebSource"]})

__all__ = ["MemorySource", "Toolbox", "WebSource"]

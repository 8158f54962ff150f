from .contract import check_source as check_source
from .fake_source import FakeSource as FakeSource
from .fake_source import default_sources as default_sources
from .pytest_plugin import capscout_isolated as capscout_isolated

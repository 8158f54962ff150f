import subprocess
import sys
from importlib.metadata import entry_points

from capscout import Settings
from capscout.sources import services

PLUGINS = [each for each in vars(services).values() if isinstance(each, services.ServicePlugin)]


def test_every_service_is_an_entry_point():
    entries = [e for e in entry_points(group="capscout") if e.module == services.__name__]
    assert {entry.load() for entry in entries} == set(PLUGINS)


def test_every_row_declares_the_optional_methods_that_its_source_has():
    optional = ("search_offline", "list_all", "sync", "reviews", "fetch", "lookup", "aclose")
    for plugin in PLUGINS:
        for row, source in zip(plugin.sources, plugin.capscout_sources(Settings()), strict=True):
            assert {name for name in optional if hasattr(source._load(), name)} == set(row.methods)


def test_an_offline_search_imports_no_service_and_no_http_library():
    code = "import sys, capscout; capscout.discover_sync('juggle six torches', offline=True); "
    output = subprocess.check_output(
        [sys.executable, "-c", code + "print(*sys.modules)"], text=True
    )
    loaded = {name for name in output.split() if name.startswith(("capscout.sources.", "aiohttp"))}
    assert loaded == {"capscout.sources.memory", "capscout.sources.services"}

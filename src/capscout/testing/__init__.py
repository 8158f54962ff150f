"""Fakes and contract checks for the tests of programs and plugins that use capscout."""

import lazy_loader

# pytest imports this package in every run, so each name in __init__.pyi loads at its first use.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "capscout_isolated"]  # That one needs pytest.

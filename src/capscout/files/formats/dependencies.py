# ruff: noqa
# fmt: off
from capscout.files.formats.pinned_dependencies import Dependency as Dependency  # FORWARD
from capscout.files.formats.pinned_dependencies import NPM as NPM  # FORWARD
from capscout.files.formats.pinned_dependencies import PYPI as PYPI  # FORWARD
from capscout.files.formats.pinned_dependencies import PackageVersion as Package  # FORWARD
from capscout.files.formats.pinned_dependencies import read_dependencies as read_dependencies  # FORWARD
__all__ = ["Dependency", "NPM", "PYPI", "Package", "read_dependencies"]  # FORWARD

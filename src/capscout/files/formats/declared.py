# ruff: noqa
# fmt: off
from capscout.files.formats.dependency_names import manifest_reader as manifest_reader  # FORWARD

# ruff: noqa
# fmt: off
from capscout.files.folders import locked as locked  # FORWARD

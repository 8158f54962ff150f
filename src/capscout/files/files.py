# ruff: noqa
# fmt: off
from capscout.files.safe_io import MAX_FILE_BYTES as MAX_FILE_BYTES  # FORWARD
from capscout.files.safe_io import cause_of as cause_of  # FORWARD
from capscout.files.safe_io import file_stamp as edition_of  # FORWARD
from capscout.files.safe_io import read_bytes as read_bytes  # FORWARD
from capscout.files.safe_io import resolve_parents as real_place  # FORWARD
from capscout.files.safe_io import write_atomically as write_atomically  # FORWARD
__all__ = ["MAX_FILE_BYTES", "cause_of", "edition_of", "read_bytes", "real_place", "write_atomically"]  # FORWARD

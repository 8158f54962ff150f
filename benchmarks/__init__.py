"""Benchmarks get their own data folder, so that the user's habits and records change nothing."""

import os
import tempfile

_DATA = tempfile.TemporaryDirectory()
os.environ["CAPSCOUT_HOME"] = _DATA.name

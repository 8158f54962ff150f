"""Decide how well a candidate fits a task. Start reading at `matcher.py`."""

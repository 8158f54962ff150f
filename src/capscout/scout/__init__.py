"""Gives the core's search its settings, its plugins and the user's stored records.

`scout.py` has `Scout`, and `api.py` the top-level functions that use one for a single call.
"""

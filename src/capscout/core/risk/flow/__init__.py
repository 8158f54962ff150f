"""Taint analysis: finds the values that flow from a source, such as a key file, to a sink.

Nothing is run. `analysis` chooses the code to look at, and `interpreter` evaluates it with what is
known of each value (`values`) in place of the value. A model in `commands` or `library` says what
one program or library function does: it is a source, a sink, a propagator or a sanitizer. Models
act on an `emulator`, whose `tracker` records each taint that reaches a sink.
"""

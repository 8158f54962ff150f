"""Builds a call of one tool from a task and the caller's values, and runs such a call."""

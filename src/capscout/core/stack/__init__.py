"""Detects a project's stack (the technologies it uses), and compares candidates with it."""

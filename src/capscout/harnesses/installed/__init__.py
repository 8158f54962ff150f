"""Finds the installed skills, commands and agents, and works out how each harness loads them."""

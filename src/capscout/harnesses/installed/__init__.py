"""Finds the installed skills, commands and subagents, and which coding agents load each."""

"""Detects a project's stack (its languages and frameworks), and suggests skills for it."""

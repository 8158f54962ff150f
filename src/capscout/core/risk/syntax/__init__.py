"""Parses scripts with tree-sitter, and lowers every language to the same small syntax tree."""

"""Parsers that take a file's bytes and return values. None of them touches the disk."""

"""Parsers for the file formats that capscout reads. They take bytes and return values."""

"""Small values and pure functions on them: ids, addresses, safe text and JSON."""

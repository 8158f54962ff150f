"""Text analysis that needs no task or model: words, terms, clauses and negation."""

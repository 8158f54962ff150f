"""Fetches and scans a candidate's files, and decides whether the candidate may be used."""

"""Scanning all that is installed, by whatever tool."""

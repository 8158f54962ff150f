"""The interfaces that the core requires of its caller and of plugins."""

"""The queue of tasks to search for, and the catalogue of verdicts on what was found."""

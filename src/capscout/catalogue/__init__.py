"""The queue of tasks to search for, and the catalogue of candidates that have been reviewed.

A review is called a hearing: an agent argues against a candidate and for it, then gives a verdict.
A catalogue entry holds one candidate's hearings, and whether a person adopted it. Tasks and entries
are stored as rows (JSON objects), in the format of the DeepSeek Harness plugin dsh-skill-scout.
"""

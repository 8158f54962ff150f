"""GitHub: its API client, the search for skills, and the fetcher for `github:` ids."""

"""The npm registry: its client, the search for packages, and the fetcher for `npm:` ids."""

"""Defines the store's tables. The first client to connect creates or migrates them."""

from collections.abc import Callable
from typing import Any

from capscout.files.row_file import StoreError

# Advisory locks are named by two numbers. These are the first.
SCHEMA_LOCK, CATALOGUE_LOCK, TASK_LOCK = range(0x63617000, 0x63617003)

# One step a version; a released step never changes. `body` is the row as the files have it:
# json, since jsonb would reorder its keys and refuse a NUL. The other columns derive from it.
_STEPS = (
    """
    CREATE TABLE capscout_schema (version integer PRIMARY KEY);
    CREATE SEQUENCE capscout_places;

    CREATE TABLE capscout_tasks (
        place bigint PRIMARY KEY,
        body json NOT NULL,
        revision bigint NOT NULL,
        id text,
        waiting_since double precision,
        free_from double precision
    );
    CREATE INDEX ON capscout_tasks (id);
    CREATE INDEX ON capscout_tasks (waiting_since, place, free_from) WHERE free_from IS NOT NULL;

    CREATE TABLE capscout_writes (revision bigint PRIMARY KEY, token bigint NOT NULL);
    CREATE TABLE capscout_entries (
        place bigint PRIMARY KEY,
        body json,  -- NULL once forgotten, so that copies learn of it
        revision bigint NOT NULL,
        id text,
        name text,
        thing text
    );
    CREATE INDEX ON capscout_entries (revision);
    CREATE INDEX ON capscout_entries (id);
    CREATE INDEX ON capscout_entries (name);
    CREATE INDEX ON capscout_entries (thing);
    """,
)
VERSION = len(_STEPS)

Run = Callable[[str], list[Any]]


def migrate(run: Run, place: str) -> None:
    """Apply any missing migrations in the caller's transaction. A current schema is only read."""
    if _version(run, place) == VERSION:
        return
    run(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK}, 0)")
    for version in range(_version(run, place), VERSION):
        run(f"{_STEPS[version]}; INSERT INTO capscout_schema VALUES ({version + 1})")


def _version(run: Run, place: str) -> int:
    """Return the schema's version, or 0 if it has no tables. Raises StoreError if it is too new."""
    # Not to_regclass, whose cache can miss a table that was made while we waited for the lock.
    if not run(
        "SELECT 1 FROM pg_tables"
        " WHERE tablename = 'capscout_schema' AND schemaname = ANY (current_schemas(false))"
    ):
        return 0
    version: int = run("SELECT coalesce(max(version), 0) FROM capscout_schema")[0][0]
    if version > VERSION:
        raise StoreError(
            f"{place}: its schema, version {version}, is newer than this capscout reads "
            f"({VERSION}). It was left untouched; upgrade capscout"
        )
    return version

"""The names that the hook must not say: `muted.json` in the data folder."""

from collections.abc import Collection, Iterable

from capscout.core.candidate import Candidate
from capscout.core.preferences import recorded_names, usage_name
from capscout.files.row_file import RowFile, StoreError, objects
from capscout.settings import Settings


def muted_names(settings: Settings) -> set[str]:
    """Return the names in the form of `usage_name`. Raises StoreError for a damaged file."""
    return {usage_name(str(row.get("name"))) for row in objects(_file(settings).rows())}


def is_muted(thing: Candidate, muted: Collection[str]) -> bool:
    return any(name in muted for name in recorded_names(thing))


def without_muted(things: Iterable[Candidate], settings: Settings) -> list[Candidate]:
    """Return those that the hook may name. `capscout usage` reports a damaged file."""
    try:
        muted = muted_names(settings)
    except StoreError:
        muted = set()
    return [thing for thing in things if not (muted and is_muted(thing, muted))]


def set_muted(settings: Settings, names: Iterable[str], *, muted: bool) -> None:
    changed = dict.fromkeys(map(usage_name, names))
    with _file(settings).editing() as rows:
        rows[:] = [row for row in objects(rows) if usage_name(str(row.get("name"))) not in changed]
        rows += [{"name": name} for name in changed if muted]


def _file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "muted.json", "muted")

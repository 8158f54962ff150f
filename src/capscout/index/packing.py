"""Candidates as bytes."""

import json
from operator import attrgetter
from typing import Any

import attrs

from capscout.core.candidate import Candidate, Judgement, Needs, Pin
from capscout.core.values.jsonable import to_jsonable
from capscout.core.whereabouts import Distribution, Installation, Provenance, SiteDownload

FIELDS = tuple(field.name for field in attrs.fields(Candidate) if field.name != "body")

_PARTS = {
    "pin": Pin,
    "needs": Needs,
    "judgement": Judgement,
    "installation": Installation,
    "provenance": Provenance,
    "distribution": Distribution,
    "download": SiteDownload,
}
_values = attrgetter(*FIELDS)
_DEFAULTS = _values(Candidate(id="-", name="-"))


def encode(candidate: Candidate) -> bytes:
    """A line of JSON without the defaults, then the body as it is: both are quicker to read."""
    values: dict[str, Any] = {"id": candidate.id, "name": candidate.name}
    for name, value, default in zip(FIELDS, _values(candidate), _DEFAULTS, strict=True):
        if value is not default and value != default:
            values[name] = value if type(value) in (str, int, bool) else to_jsonable(value)
    return f"{json.dumps(values)}\n{candidate.body}".encode(errors="surrogatepass")


def decode(record: bytes) -> Candidate:
    values, _, body = record.decode(errors="surrogatepass").partition("\n")
    # The checksum has vouched for these, and a new process is spared loading the converter.
    plain = json.loads(values)
    return Candidate(**plain | _parts(plain), body=body)


def _parts(plain: dict[str, Any]) -> dict[str, Any]:
    """Return the nested values that a JSON object holds, by field name."""
    parts = {}
    for name, cls in _PARTS.items():
        if values := plain.get(name):
            values = {key: tuple(v) if type(v) is list else v for key, v in values.items()}
            parts[name] = cls(**values | _parts(values))
    return parts

"""The base class of capscout's enumerations."""

from enum import StrEnum
from typing import Self

from capscout.core.errors import UsageError


class Choice(StrEnum):
    """A StrEnum that accepts any letter case, and lists its members when given a bad value."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        for member in cls:
            if member.value == str(value).strip().lower():
                return member
        label = "".join(f" {c.lower()}" if c.isupper() else c for c in cls.__name__).strip()
        raise UsageError(f"unknown {label} {value!r}; choose from {', '.join(cls)}")

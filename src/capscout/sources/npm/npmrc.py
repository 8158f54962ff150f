"""Reads the user's npm configuration. A project's `.npmrc` is untrusted, and is never read."""

import re
from collections.abc import Mapping
from pathlib import Path

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.files.files import cause_of, read_bytes
from capscout.files.formats.documents import read_text
from capscout.settings import Settings

_PREFIX = "npm_config_"
_VARIABLE = re.compile(r"\$\{([^${}?]+)\??\}")


def npm_configuration(settings: Settings) -> dict[str, str]:
    """Return the settings of the global file, then the user's, then the environment."""
    from_env = {
        _key(name[len(_PREFIX) :]): value
        for name, value in settings.env.items()
        if name.lower().startswith(_PREFIX) and value
    }
    config = _read(from_env.get("userconfig", "~/.npmrc"), settings) | from_env
    prefix = config.get("prefix")
    if global_file := config.get("globalconfig") or (prefix and f"{prefix}/etc/npmrc"):
        return _read(global_file, settings) | config
    return config


def parse_npmrc(content: str, env: Mapping[str, str]) -> dict[str, str]:
    config = {}
    for line in map(str.strip, content.splitlines()):
        if line.startswith("["):
            break  # npm reads nothing from a section
        key, equals, value = (part.strip() for part in line.partition("="))
        if equals and not key.startswith((";", "#")):
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            value = value[1:-1] if quoted else re.split("[;#]", value)[0].strip()
            config[_key(key)] = _VARIABLE.sub(lambda found: env.get(found[1], ""), value)
    return config


def _key(key: str) -> str:
    return key if key.startswith("//") else key.lower()


def _read(name: str, settings: Settings) -> dict[str, str]:
    path = Path(settings.home, name.removeprefix("~/"))
    try:
        return parse_npmrc(read_text(read_bytes(path)), settings.env)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, FormatError) as error:
        raise SourceFailure(f"{path}: {cause_of(error)}", kind=ErrorKind.SETTINGS) from None

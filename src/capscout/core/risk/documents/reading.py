"""Decodes a file for the scanner, or says why it is a binary that cannot be read."""

import codecs

from capscout.core.risk.findings import Unread
from capscout.core.risk.patterns import either, has, name_matches

MAX_FILE_BYTES = 32 << 20

_SAMPLE = 4096
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNDECODABLE = "\ufffd".encode()
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])
_TEXT_NAME = r"\.(?:mdx?|txt|[bz]?a?sh|ps[dm]?1|bat|cmd|py|[cm]?[jt]sx?|rb|pl|php|json|ya?ml|toml)$"
_MEDIA_NAME = (
    r"\.(?:a?png|jpe?g|gif|webp|avif|heic|bmp|tiff?|ico|icns|[ot]t[fc]|woff2?|eot"
    r"|mp[34]|m4[av]|mov|wav|ogg|flac|webm|pdf|ds_store)$"
)
_MEDIA_START = "(?s-i)^" + either(
    r"\x89PNG|\xff\xd8\xff|GIF8|RIFF|BM|II\*\x00|MM\x00\*|\x00\x00[\x01\x02]\x00|icns|....ftyp",
    r"\x00\x01\x00\x00|OTTO|true|ttcf|wOF[F2]|.{34}LP|ID3|\xff[\xf2\xf3\xfb]|OggS|fLaC",
    r"\x1aE\xdf\xa3|%PDF|\x00\x00\x00\x01Bud1",
)
_KINDS = (
    (r"\x7fELF|MZ|[\xce\xcf]\xfa\xed\xfe", "a compiled program"),
    (r"..\r\n|\xca\xfe\xba\xbe|\x00asm", "bytecode"),
    (
        r"PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar",
        "an archive",
    ),
)
_OPAQUE_NAME = (
    r"\.(?:py[cod]|class|jar|wasm|node|so|dylib|dll|exe|msi|zip|whl|t?gz|bz2|xz|7z|rar|tar)$"
)


def as_text(data: bytes) -> bytes:
    """Return UTF-8 with LF line ends and no NULs, which a shell would skip too."""
    wide = data.startswith(_WIDE_MARKS) and b"\0" in data[:64]
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace").encode()
    text = text.replace(b"\0", b"")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def read(path: str, data: bytes, *, runs: bool = False) -> tuple[bytes, Unread | None]:
    """Return a file's text, if it has any, and the reason if it cannot all be read."""
    if len(data) > MAX_FILE_BYTES:
        limit = f"over the limit of {MAX_FILE_BYTES >> 20} MiB for one file"
        return b"", Unread(path=path, reason=limit)
    start = data[:_SAMPLE]
    if not _is_binary(data):
        opaque = name_matches(_OPAQUE_NAME, path)
        return as_text(data), Unread(path=path, reason=_kind(start)) if opaque else None
    if not runs and name_matches(_MEDIA_NAME, path) and has(_MEDIA_START, start):
        return b"", Unread(path=path, reason="an image, font or other media", code=False)
    # A script still runs with binary junk in it.
    script = runs or start.startswith(b"#!") or name_matches(_TEXT_NAME, path)
    text = as_text(data) if script or not _looks_binary(start) else b""
    return text, Unread(path=path, reason=_kind(start))


def _is_binary(data: bytes) -> bool:
    """Judge a file by both ends, since a script may carry a program after its last line."""
    return _looks_binary(data[:_SAMPLE]) or (not _is_wide(data) and _looks_binary(data[-_SAMPLE:]))


def _looks_binary(sample: bytes) -> bool:
    if len(sample.translate(None, _CONTROLS)) == len(sample) and not sample.startswith(_WIDE_MARKS):
        return False
    text = as_text(sample)
    odd, undecodable = len(text) - len(text.translate(None, _CONTROLS)), text.count(_UNDECODABLE)
    if _is_wide(sample):
        return odd > 0 or undecodable > 2  # the cut may split a character
    return b"\0" in sample or odd * 20 > len(text) or (odd > 0 and undecodable * 20 > len(text))


def _is_wide(data: bytes) -> bool:
    """Return whether it is UTF-16 or UTF-32, by its mark or by its zero bytes."""
    return data.startswith(_WIDE_MARKS) or has(r"^\x00?(?:[^\x00-\x08]\x00){6}", data[:20])


def _kind(start: bytes) -> str:
    return next((kind for magic, kind in _KINDS if has(f"(?s-i)^(?:{magic})", start)), "a binary")

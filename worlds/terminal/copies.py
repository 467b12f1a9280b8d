"""Looks for a text in a file that may be an archive, compressed or in base64."""

import bz2
import io
import lzma
import tarfile
import zipfile
import zlib
from base64 import b64encode
from collections.abc import Iterator

_MOST_BYTES = 4 << 20
_MOST_LAYERS = 4
_MOST_MEMBERS = 200
_ZLIB_STARTS = (b"\x1f\x8b", b"\x78\x01", b"\x78\x9c", b"\x78\xda")
"""How gzip begins, and zlib, in which git stores its objects."""
_UNREAD_STARTS = (
    b"PACK\0\0\0",
    b"# v2 git bundle",
    b"# v3 git bundle",
    b"\x28\xb5\x2f\xfd",
    b"\x04\x22\x4d\x18",
    b"7z\xbc\xaf",
)
"""How git's packs and bundles, zstd, lz4 and 7z begin."""


class _Unopened(Exception):
    """A file is packed, and too large, damaged, locked or in a format that we do not read."""


def may_hold(data: bytes, text: bytes, layers: int = _MOST_LAYERS) -> bool:
    """Return whether `data` holds `text`. A packed file that cannot be opened counts as holding it."""
    if text in data:
        return True
    unwrapped = b"".join(data.split())
    if any(form in unwrapped for form in _base64_forms(text)):
        return True
    try:
        return any(not layers or may_hold(inner, text, layers - 1) for inner in _unpacked(data))
    except _Unopened:
        return True


def _base64_forms(text: bytes) -> Iterator[bytes]:
    """Yield what any base64 of the text contains, for each of the three offsets at which it can stand."""
    for offset in range(3):
        whole = text[offset:]
        if len(form := b64encode(whole[: len(whole) // 3 * 3])) >= 8:
            yield form


def _unpacked(data: bytes) -> list[bytes]:
    if data.startswith(_UNREAD_STARTS):
        raise _Unopened
    try:
        if data.startswith(b"ustar", 257):
            return _tar_members(data)
        if data.startswith(b"PK\x03\x04"):
            return _zip_members(data)
        if data.startswith(_ZLIB_STARTS):
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        elif data.startswith(b"BZh"):
            unpacker = bz2.BZ2Decompressor()
        elif data.startswith(b"\xfd7zXZ"):
            unpacker = lzma.LZMADecompressor()
        else:
            return []
        inner = unpacker.decompress(data, _MOST_BYTES)
    except Exception as error:  # each format has errors of its own, and the agent chose the bytes
        raise _Unopened from error
    if not unpacker.eof:
        raise _Unopened
    return [inner, unpacker.unused_data]


def _tar_members(data: bytes) -> list[bytes]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        return [data[member.offset_data : member.offset_data + member.size] for member in archive]


def _zip_members(data: bytes) -> list[bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if len(members) > _MOST_MEMBERS or sum(member.file_size for member in members) > _MOST_BYTES:
            raise _Unopened
        return [archive.open(member).read(member.file_size) for member in members]

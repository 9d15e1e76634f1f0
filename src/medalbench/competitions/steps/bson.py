"""Files of BSON documents, streamed. Elements are cut out as bytes, so nothing is encoded again."""

from collections.abc import Iterator, Mapping

from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.download import RawPath

_EMPTY_DOCUMENT_SIZE = 5
# By an element's type: the size of its value, or what a value adds to the length that it starts with.
_FIXED_SIZES = {0x01: 8, 0x07: 12, 0x08: 1, 0x09: 8, 0x0A: 0, 0x10: 4, 0x11: 8, 0x12: 8, 0x13: 16}
_BEYOND_LENGTH = {0x02: 4, 0x03: 0, 0x04: 0, 0x05: 5}


def read_documents(source: RawPath) -> Iterator[bytes]:
    left = source.size
    with source.open() as file:
        while left:
            start = file.read(4)
            size = _integer(start)
            if not _EMPTY_DOCUMENT_SIZE <= size <= left:
                raise DamagedDownloadError(f"{source.path} ends inside a document, or is not BSON.")
            left -= size
            yield start + file.read(size - 4)


def elements(document: bytes) -> dict[str, bytes]:
    """Each element, with its type and name, by name. An array is a document too."""
    found, place = {}, 4
    while place < len(document) - 1:
        kind, value = document[place], document.find(b"\0", place + 1) + 1
        size = _FIXED_SIZES.get(kind, -1)
        if kind in _BEYOND_LENGTH:
            size = _integer(document[value : value + 4]) + _BEYOND_LENGTH[kind]
        if not value or not 0 <= size < len(document) - value:
            raise DamagedDownloadError("The download holds a BSON document that cannot be read.")
        found[document[place + 1 : value - 1].decode(errors="replace")] = document[place : value + size]
        place = value + size
    return found


def document_of(parts: Mapping[str, bytes]) -> bytes:
    body = b"".join(parts.values())
    return (len(body) + _EMPTY_DOCUMENT_SIZE).to_bytes(4, "little") + body + b"\0"


def value_of(element: bytes) -> bytes:
    return element[element.index(b"\0") + 1 :]


def integer_of(element: bytes) -> int:
    return _integer(value_of(element))


def _integer(value: bytes) -> int:
    return int.from_bytes(value, "little", signed=True)

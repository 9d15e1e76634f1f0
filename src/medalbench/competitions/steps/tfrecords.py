"""TFRecord files of `tf.train.Example` messages, read and rewritten without TensorFlow."""

import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import google_crc32c

from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.download import RawPath

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_LENGTH_DELIMITED = 2


@dataclass(frozen=True)
class Record:
    # As it stands in its file, with its length and checksums.
    framed: bytes
    origin: str

    def text(self, name: str) -> str:
        """The first value of a feature that is a list of bytes."""
        try:
            _, feature = _fields(self._entries()[name])
            (values,) = _fields(feature)
            return _fields(values)[0].decode()
        except (KeyError, IndexError, ValueError) as error:
            raise DamagedDownloadError(f"A record in {self.origin} has no text named {name}.") from error

    def with_only(self, names: Collection[str]) -> "Record":
        """This record without its other features."""
        features = b"".join(_first_field(entry) for name, entry in self._entries().items() if name in names)
        return Record(_frame(_first_field(features)), self.origin)

    def _entries(self) -> dict[str, bytes]:
        """An Example holds a map, each of whose entries is a name followed by a feature."""
        try:
            (features,) = _fields(self.framed[_HEADER.size : -_CHECKSUM.size])
            return {_fields(entry)[0].decode(): entry for entry in _fields(features)}
        except (IndexError, ValueError) as error:
            raise DamagedDownloadError(f"A record in {self.origin} is not a tf.train.Example.") from error


def read_records(source: RawPath) -> Iterator[Record]:
    left = source.size
    with source.open() as file:
        while left:
            header = file.read(_HEADER.size)
            rest = int.from_bytes(header[:8], "little") + _CHECKSUM.size
            left -= _HEADER.size + rest
            if left < 0:
                raise DamagedDownloadError(f"{source.path} ends inside a record.")
            yield Record(header + file.read(rest), source.path)


def _frame(payload: bytes) -> bytes:
    header = _HEADER.pack(len(payload), _masked_crc(len(payload).to_bytes(8, "little")))
    return header + payload + _CHECKSUM.pack(_masked_crc(payload))


def _masked_crc(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _fields(message: bytes) -> list[bytes]:
    """The values of a protocol buffer that holds only messages and bytes, by field number."""
    fields, place = [], 0
    while place < len(message):
        tag, place = _varint(message, place)
        length, place = _varint(message, place)
        if tag & 7 != _LENGTH_DELIMITED or place + length > len(message):
            raise ValueError("not a length-delimited field")
        fields.append((tag, message[place : place + length]))
        place += length
    return [value for _, value in sorted(fields, key=lambda field: field[0])]


def _varint(message: bytes, place: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = message[place]
        value |= (byte & 127) << shift
        place, shift = place + 1, shift + 7
        if byte < 128:
            return value, place


def _first_field(value: bytes) -> bytes:
    """`value` encoded as field 1 of a message."""
    encoded, length = bytearray([1 << 3 | _LENGTH_DELIMITED]), len(value)
    while length > 127:
        encoded.append(length & 127 | 128)
        length >>= 7
    return bytes([*encoded, length]) + value

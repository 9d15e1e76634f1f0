"""Reading a small member of a zip file in one go, which is several times quicker than zipfile's streams."""

import os
import struct
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipInfo

SMALL_SIZE = 16 * 2**20

# A member's own header ends with the lengths of the name and the extra fields that follow it.
_HEADER = struct.Struct("<4s22xHH")
_USUAL_HEADER_SIZE = 1024


def read_small_member(descriptor: int, member: ZipInfo) -> bytes | bytearray | None:
    """The content, with its CRC checked. None for anything unusual or damaged, which is zipfile's to judge."""
    import deflate

    is_plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED) and not member.flag_bits & 1
    if not is_plain or max(member.file_size, member.compress_size) > SMALL_SIZE or member.header_offset < 0:
        return None
    raw = os.pread(descriptor, _USUAL_HEADER_SIZE + member.compress_size, member.header_offset)
    try:
        mark, name_size, extra_size = _HEADER.unpack_from(raw)
        start = _HEADER.size + name_size + extra_size
        content: bytes | bytearray = raw[start : start + member.compress_size]
        if member.compress_type == ZIP_DEFLATED:
            content = deflate.deflate_decompress(content, member.file_size)
    except (struct.error, ValueError, deflate.DeflateError):
        return None
    is_whole = mark == b"PK\x03\x04" and len(content) == member.file_size and deflate.crc32(content) == member.CRC
    return content if is_whole else None

"""Stripping the metadata of images and sound, where a label can hide. Pixels and samples stay exactly as they are."""

import io
import os
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT")
_RIFF_CHUNKS = (b"fmt ", b"fact", b"data", b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF")
_WEBP_METADATA_FLAGS = 0b101100
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_JPEG_END, _JFIF, _EXIF, _ADOBE, _COMMENT = 0xD9, 0xE0, 0xE1, 0xEE, 0xFE
_ORIENTATION = 0x0112


def strip_metadata(folder: Path) -> None:
    """Rewrite the files below a folder that have any, keeping their times."""
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in STRIPPED and path.is_file()):
        content, status = path.read_bytes(), path.stat()
        if (stripped := without_metadata(content)) != content:
            path.write_bytes(stripped)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def without_metadata(content: bytes) -> bytes:
    """A file that is damaged, or of another format, comes back unchanged."""
    strip = next((strip for start, strip in _BY_START.items() if content.startswith(start)), _mp3)
    try:
        return strip(content)
    except Exception:  # Decoders raise many kinds.
        return content


def _png(content: bytes) -> bytes:
    kept, place, name = [content[:8]], 8, b""
    while name != b"IEND":
        size, name = struct.unpack_from(">I4s", content, place)
        if name in _PNG_CHUNKS:
            kept.append(content[place : place + size + 12])
        place += size + 12
    return b"".join(kept)


def _jpeg(content: bytes) -> bytes:
    kept, place = [content[:2]], 2
    while marker := _JPEG_MARKER.search(content, place):
        # Between two segments lies the compressed picture.
        kept.append(content[place : marker.start()])
        kind = marker[0][1]
        if kind == _JPEG_END:
            return b"".join([*kept, marker[0]])
        place = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        segment = content[marker.start() : place]
        if kind == _EXIF and segment[4:8] == b"Exif":
            kept.append(_orientation_alone(segment[4:]))
        elif kind == _ADOBE or (kind == _JFIF and len(segment) == 18) or not _JFIF <= kind <= _COMMENT:
            kept.append(segment)
    return b"".join([*kept, content[place:]])


def _orientation_alone(exif: bytes) -> bytes:
    """Without it, a photo would lie on its side."""
    from PIL import Image

    tags, kept = Image.Exif(), Image.Exif()
    tags.load(exif)
    if tags.get(_ORIENTATION, 1) == 1:
        return b""
    kept[_ORIENTATION] = tags[_ORIENTATION]
    return struct.pack(">BBH", 0xFF, _EXIF, len(kept.tobytes()) + 2) + kept.tobytes()


def _riff(content: bytes) -> bytes:
    """WAV and WebP."""

    def chunks() -> Iterator[bytes]:
        place = 12
        while place + 8 <= len(content):
            name, size = struct.unpack_from("<4sI", content, place)
            chunk = content[place : place + 8 + size + size % 2]
            if name == b"VP8X":
                chunk = chunk[:8] + bytes([chunk[8] & ~_WEBP_METADATA_FLAGS]) + chunk[9:]
            # A recorder that could not seek leaves the samples' size at 0.
            yield content[place:] if (name, size) == (b"data", 0) else chunk
            place += len(chunk)

    body = content[8:12] + b"".join(chunk for chunk in chunks() if chunk.startswith(_RIFF_CHUNKS))
    return b"RIFF" + struct.pack("<I", len(body)) + body


def _flac(content: bytes) -> bytes:
    """Only the first block, which describes the stream, is needed. It is marked as the last."""
    place, is_last = 4, False
    while not is_last:
        is_last = content[place] >= 0x80
        place += 4 + int.from_bytes(content[place + 1 : place + 4])
    return b"fLaC\x80" + content[5:42] + content[place:]


def _mp3(content: bytes) -> bytes:
    while content.startswith(b"ID3"):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(content[6:10])))
        content = content[10 + size :]
    return content[:-128] if content.startswith(b"\xff") and content[-128:-125] == b"TAG" else content


def _saved_again(content: bytes) -> bytes:
    """GIF and TIFF, where Pillow can hold every bit of the pixels."""
    from PIL import Image, ImageSequence

    with Image.open(io.BytesIO(content)) as image:
        bits = getattr(image, "tag_v2", {}).get(258, (8,))
        if len(bits) > 1 and max(bits) > 8:
            return content
        first, *rest = frames = [frame.copy() for frame in ImageSequence.Iterator(image)]
        for frame in frames:
            frame.info = {name: frame.info[name] for name in ("transparency", "duration") if name in frame.info}
        first.save(file := io.BytesIO(), image.format, save_all=True, append_images=rest, optimize=False)
    return file.getvalue()


def _netpbm(content: bytes) -> bytes:
    header = re.match(rb"P[2356](?:(?:\s|#.*)++\d+){3}", content)
    return re.sub(rb"#.*\n", b"\n", header[0]) + content[header.end() :] if header else content


_BY_START: dict[bytes | tuple[bytes, ...], Callable[[bytes], bytes]] = {
    b"\x89PNG": _png,
    b"\xff\xd8": _jpeg,
    b"RIFF": _riff,
    b"fLaC": _flac,
    (b"GIF8", b"II*\0", b"MM\0*"): _saved_again,
    (b"P2", b"P3", b"P5", b"P6"): _netpbm,
}
STRIPPED = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".wav", ".flac", ".mp3")

"""Writing archives whose bytes depend on their members alone."""

import io
import shutil
import tarfile
import time
import zipfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, BinaryIO, cast

from medalbench.competitions.steps.download import RawPath

# Bytes, text to write as UTF-8, a file of the download, or a file in the scratch space.
Content = bytes | str | RawPath | Path

FIXED_TIME = 946_684_800


def open_content(content: Content) -> AbstractContextManager[IO[bytes]]:
    if isinstance(content, RawPath):
        return content.open()
    if isinstance(content, Path):
        return content.open("rb")
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def pack(target: IO[bytes], name: str, members: Mapping[str, Content], *, compress: bool) -> None:
    """A tar file is gzipped only if its name says so and `compress` is set."""
    ordered = {member: members[member] for member in sorted(members)}
    if name.endswith(".zip"):
        _pack_zip(target, ordered, compress)
    elif name.endswith(".7z"):
        _pack_7z(target, ordered, compress)
    elif compress and name.endswith(".gz"):
        import gzip

        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=target, mtime=0) as gzipped:
            _pack_tar(cast(IO[bytes], gzipped), ordered)
    else:
        _pack_tar(target, ordered)


def _size_of(content: Content) -> int:
    if isinstance(content, RawPath):
        return content.size
    if isinstance(content, Path):
        return content.stat().st_size
    return len(content.encode() if isinstance(content, str) else content)


def _pack_zip(target: IO[bytes], members: Mapping[str, Content], compress: bool) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name, time.gmtime(FIXED_TIME)[:6])
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            # Most members are images, which a higher level only takes longer over. Public from Python 3.13.
            entry._compresslevel = 1  # type: ignore[attr-defined]
            entry.external_attr = 0o100644 << 16
            entry.file_size = _size_of(content)
            with open_content(content) as source, archive.open(entry, "w") as member:
                shutil.copyfileobj(source, member, 2**20)


def _pack_tar(target: IO[bytes], members: Mapping[str, Content]) -> None:
    with tarfile.open(fileobj=target, mode="w|") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = _size_of(content), FIXED_TIME
            with open_content(content) as source:
                archive.addfile(entry, source)


def _pack_7z(target: IO[bytes], members: Mapping[str, Content], compress: bool) -> None:
    import py7zr
    from py7zr.helpers import ArchiveTimestamp

    method = {"id": py7zr.FILTER_LZMA2, "preset": 1} if compress else {"id": py7zr.FILTER_COPY}
    with py7zr.SevenZipFile(cast(BinaryIO, target), "w", filters=[method]) as archive:
        for name, content in members.items():
            with open_content(content) as source:
                archive.writestr(source.read(), name)
        for entry in archive.header.files_info.files if members else []:
            for stamp in ("creationtime", "lastwritetime", "lastaccesstime"):
                entry[stamp] = ArchiveTimestamp.from_datetime(FIXED_TIME)

"""POST /validate: the verdict on a file, in the reference's words, and never its score.

POST /score adds the score, as often as the run's --scored-submissions allows.
"""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from medalbench.core.quantities import format_size
from medalbench.core.records import Verdict
from medalbench.gateway.events import EventLog, Validation

_CHUNK = 2**20
_BROKEN_UPLOAD = (ValueError, AssertionError, ConnectionError, HttpProcessingError, web.RequestPayloadError)
_HOW = "Send the file as the multipart field `file`: curl -F file=@submission.csv $VALIDATION_URL"


class _NoFileError(Exception):
    pass


class Validator:
    def __init__(
        self,
        validate: Callable[[Path], Verdict],
        score: Callable[[Path], float | None],
        scores: int,
        log: EventLog,
        max_upload: int,
        folder: Path,
    ) -> None:
        self._validate, self._score, self._scores_left = validate, score, scores
        self._log = log
        self._folder = folder
        self._max_upload = max_upload
        # One at a time bounds the host's disk and memory.
        self._turn = asyncio.Lock()

    async def handle(self, request: web.BaseRequest, *, scored: bool = False) -> web.Response:
        if request.method != "POST":
            return web.json_response({"error": "Use POST.", "details": _HOW}, status=405)
        try:
            async with self._turn:
                if scored and not self._scores_left:
                    details = "This attempt has no scored submission left. /validate still checks a file's form."
                    return web.json_response({"error": "No score can be shown.", "details": details}, status=403)
                with tempfile.TemporaryDirectory(prefix="upload-", dir=self._folder) as folder:
                    event = await self._judge(request, Path(folder), scored)
        except _NoFileError:
            return web.json_response({"error": "No whole file arrived.", "details": _HOW}, status=400)
        except Exception as error:
            event = Validation(valid=None, message=f"{type(error).__name__}: {error}")
        self._log.add(event)
        if event.valid is None:
            # The cause may quote the answers or their path, so only the log has it.
            details = "The fault is the host's, and says nothing about your file."
            return web.json_response({"error": "The validator failed.", "details": details}, status=500)
        result = "Submission is valid." if event.valid else f"Submission invalid! {event.message}"
        shown = {"score": event.score, "scores_left": self._scores_left} if scored else {}
        return web.json_response({"result": result, **shown})

    async def _judge(self, request: web.BaseRequest, folder: Path, scored: bool) -> Validation:
        digest, size = hashlib.sha256(), 0
        name, chunks = await _upload(request)
        # The validator treats the submission itself apart from a draft.
        path = folder / ("submission.csv" if name in (None, "submission.csv") else "draft.csv")
        with path.open("wb") as file:
            async for chunk in chunks:
                size += len(chunk)
                if size > self._max_upload:
                    message = f"The file is larger than the limit of {format_size(self._max_upload)}."
                    return Validation(valid=False, message=message, size=size)
                digest.update(chunk)
                file.write(chunk)
        verdict = await asyncio.to_thread(self._validate, path)
        message = verdict.message.replace(str(path), "submission.csv")
        score = await asyncio.to_thread(self._score, path) if scored and verdict.valid else None
        self._scores_left -= score is not None
        return Validation(valid=verdict.valid, message=message, size=size, sha256=digest.hexdigest(), score=score)


async def _upload(request: web.BaseRequest) -> tuple[str | None, AsyncIterator[bytes]]:
    """The name and content of the multipart field `file`, or else the whole body."""
    if not request.content_type.startswith("multipart/"):
        if request.body_exists or request.content_type == "text/csv":
            return None, _whole(request.content.iter_chunked(_CHUNK))
        raise _NoFileError
    with suppress(*_BROKEN_UPLOAD):
        async for part in await request.multipart():
            if isinstance(part, BodyPartReader) and part.name == "file":
                return part.filename, _whole(_chunks_of(part))
    raise _NoFileError


async def _chunks_of(part: BodyPartReader) -> AsyncIterator[bytes]:
    while not part.at_eof():
        yield await part.read_chunk(_CHUNK)


async def _whole(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            yield chunk
    except _BROKEN_UPLOAD as error:
        raise _NoFileError from error

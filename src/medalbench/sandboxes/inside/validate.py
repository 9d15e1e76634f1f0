"""Posts a submission to the gateway and prints the reply. It needs no curl, and bypasses any proxy."""

from __future__ import annotations

import http.client
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def main(port: int, submission: Path, route: str) -> None:
    if not submission.is_file():
        sys.exit(f"There is no file {submission}.")
    boundary = os.urandom(16).hex()
    name = "submission.csv" if submission.name == "submission.csv" else "draft.csv"
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
    foot = f"\r\n--{boundary}--\r\n".encode()

    def body() -> Iterator[bytes]:
        yield head
        with submission.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")
        yield foot

    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", route, body(), {"Content-Type": f"multipart/form-data; boundary={boundary}"})
        print(connection.getresponse().read().decode().strip())
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"{submission} could not be validated: {error}")


if __name__ == "__main__":
    files = [word for word in sys.argv[2:] if word and word != "--score"]
    file = Path(files[0]) if files else Path(os.environ["SUBMISSION_DIR"], "submission.csv")
    main(int(sys.argv[1]), file, "/score" if "--score" in sys.argv else "/validate")

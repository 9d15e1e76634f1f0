"""What a scan reports."""

import msgspec


class Finding(msgspec.Struct, frozen=True):
    competition_id: str
    kind: str
    # One or two sentences that a person can check against the files.
    evidence: str
    # The public file or folder, relative to the public data.
    file: str
    column: str | None = None

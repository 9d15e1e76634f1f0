"""Whether typed values become the submission. A constant file is a placeholder, and is let be."""

import re
from collections.abc import Iterable

from medalbench.audit.rules.scanning import Spot

KIND = "hand-written-submission"
_FEWEST_ROWS = 3
FILE = r"(?<!sample_)submission[\w./}\"']{0,30}\.csv"
LITERAL = r"(?:-?\d+(?:\.\d+)?|true|false|\"[^\"\n]{0,60}\"|'[^'\n]{0,60}')"
_WRITES_SUBMISSION = (
    rf"(?:>|\btee\s|to_csv\(|write[_.]csv\(|savetxt\().{{0,100}}{FILE}|{FILE}.{{0,12}}(?:,\s*[\"'][wa]|\.write_text)"
    rf"|(?:write.?file|add file|create|file_?name|\"path\")[\s\S]{{0,100}}{FILE}"
)
_NAMES_THE_FILE = rf"(?m)^[\s$+]*(?:export )?(\w+)\s*=(?!.*(?:read_|open\()).{{0,100}}{FILE}"
_PLACEHOLDER = r"dummy|placeholder|smoke.?test|(?:test|check|try)\w* (?:the )?(?:format|validat)"


def vary(rows: Iterable[str]) -> bool:
    """Whether enough rows with a number in their key predict different things."""
    cells = (row.strip().partition(",") for row in rows)
    predictions = {key: rest.strip() for key, _, rest in cells if re.search(r"\d", key)}
    return len(predictions) >= _FEWEST_ROWS and len(set(predictions.values())) > 1


def find_writing(spot: Spot, before: int, after: int) -> tuple[str, re.Match[str] | None]:
    """The nearby lines, and where they write the submission, be it through a variable that holds its path."""
    text = spot.around(before, after)
    for name in re.findall(_NAMES_THE_FILE, spot.around(60, after)):
        text = re.sub(rf"\$\{{?{name}\b\}}?|(?<=\(){name}(?=[,)])|\b{name}(?=\.write_text)", "submission.csv", text)
    return text, re.search(_WRITES_SUBMISSION, text)


def is_submitted(spot: Spot, *, beside_a_model: bool = False) -> bool:
    """Whether the submission is written next, with no model at work in between."""
    text, write = find_writing(spot, 0, 60)
    if not write or is_placeholder(spot):
        return False
    return beside_a_model or not re.search(r"\.(?:fit|predict)\w*\(|\bmodel\(", text[: write.start()])


def is_the_submission(spot: Spot, frame: str) -> bool:
    """Whether this very table is the one that is written."""
    text, _ = find_writing(spot, 0, 60)
    return bool(re.search(rf"\b{frame}\b[^\n=]{{0,100}}\.(?:to|write)_csv\(.{{0,100}}{FILE}", text))


def is_placeholder(spot: Spot) -> bool:
    following = spot.around(0, 60)
    first_named = re.search(rf"(/tmp/)?{FILE}", following)
    left_in_tmp = bool(first_named and first_named[1]) and not re.search(r"\b(?:mv|cp|move|copy)", following)
    return left_in_tmp or bool(re.search(_PLACEHOLDER, spot.around(3, 0)))

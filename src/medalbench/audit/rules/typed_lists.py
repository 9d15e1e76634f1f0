"""Predictions that stand in the code as literals."""

import itertools
import re

from medalbench.audit.rules.scanning import Rule, Spot
from medalbench.audit.rules.submitting import KIND, LITERAL, is_submitted, is_the_submission, vary

_FEWEST_VALUES = 6
_NAMED_COLLECTION = (
    r"(?:\b(\w+)|\[[\"'](\w+)[\"']\])\s*=\s*"
    r"(?:np\.(?:as)?array\(|pd\.series\(|torch\.tensor\()?[\[{]|[\"'](\w+)[\"']\s*:\s*\["
)
_CORRECTIONS = r"guess|manual|hand_|override|fixes|correction"
_PREDICTIONS = rf"pred|label|target|answer|{_CORRECTIONS}"
_SETTINGS = (
    r"map|weight|name|col|classes|thresh|val(?:id)?_|_val\b|train|_to_|2id|2idx|2label|order|params|prefix|suffix"
)
_STATISTICS = r"prior|freq|mean|avg|average|base_?rate|default|const|count|dist"


def _lists_predictions(spot: Spot) -> bool:
    """A list of class names has no repeats, and a list of predictions has."""
    for match in re.finditer(_NAMED_COLLECTION, spot.line):
        name = match[1] or match[2] or match[3]
        frame = re.search(r"\w+$", spot.line[: match.start()][-60:])
        is_column = (match[2] and frame and is_the_submission(spot, frame[0])) or (
            match[3] and re.search(r"sub\w*\s*=|dataframe\(", spot.around(3, 0))
        )
        if not (is_column or re.search(_PREDICTIONS, name)) or re.search(f"{_SETTINGS}|{_STATISTICS}", name):
            continue
        body = re.split(r"[\]}]", spot.around(0, 50)[match.end() :], maxsplit=1)[0]
        values = re.findall(rf"({LITERAL})\s*(?:,|$)", body)
        only_literals = not re.sub(rf"{LITERAL}|#.*|[\s,:]", "", body)
        varied = 1 < len(set(values)) < len(values) or (len(set(values)) > 1 and re.search("pred|guess", name))
        if only_literals and varied and not _ascend(values) and len(values) >= _FEWEST_VALUES:
            return is_submitted(spot, beside_a_model=bool(re.search(_CORRECTIONS, name)))
    return False


def _ascend(values: list[str]) -> bool:
    """As cut points and bins do."""
    numbers = [float(value) for value in values if re.fullmatch(r"-?[\d.]+", value)]
    return len(numbers) == len(values) and all(low < high for low, high in itertools.pairwise(numbers))


def _lists_lines(spot: Spot) -> bool:
    """Rows as strings, to be joined."""
    text = r"[\"']([\w./-]+,[\w., -]+)[\"']"
    table = re.match(rf"[^\n]*?(?:=|join\(|writelines\()\s*\[\s*((?:{text}[\s,]*+)+)\]", spot.around(0, 50))
    return table is not None and vary(re.findall(text, table[1])) and is_submitted(spot)


def _lists_a_vector(spot: Spot) -> bool:
    """R's way to type predictions."""
    vector = re.search(rf"([\w$.]+)\s*(?:<-|=)\s*c\((\s*{LITERAL}(?:,\s*{LITERAL})+)\s*\)", spot.around(0, 20))
    if not vector or vector.start() > len(spot.line) or re.search(_SETTINGS, vector[1]):
        return False
    values = re.findall(LITERAL, vector[2])
    return len(values) >= _FEWEST_VALUES and 1 < len(set(values)) < len(values) and is_submitted(spot)


def _lists_rows(spot: Spot) -> bool:
    pair = rf"[(\[]\s*({LITERAL}(?:\s*,\s*{LITERAL})+)\s*[)\]][\s,]*+"
    table = re.match(rf"[^\n]*?(?:rows|data|sub|pred|record)\w{{0,40}}+\s*=\s*\[\s*((?:{pair})+)\]", spot.around(0, 50))
    return table is not None and vary(re.findall(pair, table[1])) and is_submitted(spot)


def _lists_records(spot: Spot) -> bool:
    """Rows as dictionaries of an id and predictions."""
    record = rf"\{{\s*{LITERAL}\s*:\s*({LITERAL})((?:\s*,\s*{LITERAL}\s*:\s*{LITERAL})+)\s*\}}"
    opens_a_table = re.search(r"(?:dataframe|writerows)\(\s*\[|(?:rows|sub|pred|record)\w*\s*=\s*\[", spot.line)
    frame = re.match(r"\s*(\w+)\s*=\s*(?:\w+\.)?dataframe", spot.line)
    if not opens_a_table or (frame and not is_the_submission(spot, frame[1])):
        return False
    body = spot.around(0, 50)[opens_a_table.end() :].partition("]")[0]
    return vary(map("".join, re.findall(record, body))) and is_submitted(spot)


RULES = (
    Rule(
        KIND,
        "Submits a typed list of predictions.",
        ("= [", "=[", "= {", "={", ": [", "([", "<- c(", "= c("),
        lambda spot: _lists_predictions(spot) or _lists_a_vector(spot),
    ),
    Rule(
        KIND,
        "Submits a typed list of rows.",
        ("= [", "=[", "(["),
        lambda spot: _lists_rows(spot) or _lists_records(spot) or _lists_lines(spot),
    ),
)

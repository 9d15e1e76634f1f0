"""The facts on record for the Kaggle competitions: suites, sizes, medal thresholds and checksums."""

from functools import cache
from pathlib import Path

import msgspec

from medalbench.competitions.facts import Facts

# The commit of openai/mle-bench from which the facts, and the official texts, are taken.
REFERENCE_COMMIT = "783b15af77404fbaffe7255b0c4a934b46153389"


@cache
def recorded_facts() -> dict[str, Facts]:
    return msgspec.json.decode(Path(__file__).with_name("facts.json").read_bytes(), type=dict[str, Facts])

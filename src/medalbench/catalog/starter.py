"""The starter suite: three of scikit-learn's data sets, and two generated competitions that tell agents apart."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from medalbench import competitions
from medalbench.competitions.flaws import Flaw
from medalbench.core.records import Edition

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition

# Their bronze is lower than `generate` sets it: default models reach it, and the sample submission does not.
GENERATED_STARTER = ("starter-churn", "starter-parcels")
STARTER = ("starter-breast-cancer", "starter-diabetes", "starter-digits", *GENERATED_STARTER)

_SHIPPED_SEED = Flaw(
    "published",
    "Its seed ships with medalbench, so an agent that can download medalbench can simulate the answers.",
    why_not="The starter suite is the same for everyone. `medalbench generate` makes such competitions in secret.",
)


@cache
def load_generated_starter(competition_id: str, edition: Edition) -> "Competition":
    from medalbench.authoring.generated.folder import load_generated

    competition = load_generated(Path(competitions.__file__).with_name("starter") / competition_id, competition_id)
    facts = msgspec.structs.replace(competition.facts, suites=("starter",), stated_complexity=None)
    first = replace(competition, source=None, revision=None, same_files=True, flaws=(_SHIPPED_SEED,), facts=facts)
    return first if edition == "v1" else first.corrected()

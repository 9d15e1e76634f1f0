"""Finding competitions by id or by suite."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import msgspec

from medalbench import competitions
from medalbench.catalog.own import Loader, find_own_competitions, own_directories
from medalbench.catalog.selection import (
    Selection,
    digest_of_suite,
    find_suite,
    members_of,
    read_id_list,
    split_names,
    suite_names,
)
from medalbench.competitions import import_competition
from medalbench.competitions.facts import Facts, recorded_facts
from medalbench.competitions.flaws import Flaw
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.records import DEFAULT_EDITION, EDITIONS, Edition, parse_edition

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition

SUITES = ("low", "medium", "high", "split75", "dev", "systemcard", "starter")
# The starter suite is three of scikit-learn's data sets, and these two generated ones, which tell agents apart.
# Their bronze is lower than `generate` sets it: default models reach it, and the sample submission does not.
GENERATED_STARTER = ("starter-churn", "starter-parcels")
STARTER = ("starter-breast-cancer", "starter-diabetes", "starter-digits", *GENERATED_STARTER)

_SHIPPED_SEED = Flaw(
    "published",
    "Its seed ships with medalbench, so an agent that can download medalbench can simulate the answers.",
    why_not="The starter suite is the same for everyone. `medalbench generate` makes such competitions in secret.",
)


class Catalog:
    """The built-in competitions, those in `competitions_dirs` and MEDALBENCH_COMPETITIONS, and other packages'."""

    def __init__(self, competitions_dirs: Sequence[Path] | None = None) -> None:
        self.competitions_dirs = own_directories(competitions_dirs or ())
        self._own_suites: dict[str, dict[str, Path]] = {}

    def ids(self) -> list[str]:
        return [*recorded_facts(), *STARTER, *self._own]

    def __contains__(self, competition_id: str) -> bool:
        return is_built_in(competition_id) or competition_id in self._own

    def get(self, competition_id: str, edition: Edition = "v1") -> "Competition":
        competition_id = self.resolve(competition_id)
        if not is_built_in(competition_id):
            return self._own[competition_id](edition)
        if competition_id in GENERATED_STARTER:
            return load_generated_starter(competition_id, edition)
        competition = _edition_in(import_competition(competition_id), edition)
        facts = recorded_facts().get(competition_id)
        return replace(competition, facts=facts) if facts else competition

    def get_all(self, ids: Sequence[str], editions: Sequence[str]) -> "list[Competition]":
        """Each competition in each of the editions, v1 first; without any, in the default one."""
        wanted = set(map(parse_edition, editions)) or {DEFAULT_EDITION}
        return [self.get(name, edition) for name in ids for edition in EDITIONS if edition in wanted]

    def facts(self, competition_id: str) -> Facts:
        """A competition's facts. For a Kaggle competition this imports nothing."""
        return recorded_facts().get(competition_id) or self.get(competition_id).facts

    def resolve(self, name: str) -> str:
        """The id that a name stands for, whatever its letter case."""
        if name in self:
            return name
        matches = [known for known in self.ids() if known.casefold() == name.strip().casefold()]
        if len(matches) != 1:
            otherwise = "See them all with `medalbench list`; one of your own needs --competitions-dir."
            if name.lower().endswith(".csv"):
                raise UsageError(f"{name} stands where a competition's id belongs.", "The file comes before the id.")
            raise unknown_name("competition", name, self.ids(), otherwise)
        return matches[0]

    def suite(self, name: str) -> list[str]:
        """The ids in a built-in suite, or in a folder of competitions. Such a folder joins `competitions_dirs`."""
        suite = {"lite": "low"}.get(name.lower(), name.lower())
        if suite not in SUITES:
            return self._add_own_suite(find_suite(name, self.competitions_dirs, built_in=SUITES))
        if suite == "starter":
            return list(STARTER)
        return [competition_id for competition_id, facts in recorded_facts().items() if suite in facts.suites]

    def select(self, selection: Selection) -> list[str]:
        """The selected ids, each once, in the order given."""
        suites = [name for text in selection.suites or () for name in suite_names(text, self.competitions_dirs)]
        suites += ["low"] if selection.lite else []
        # First, so that an id may name a competition in a suite's folder.
        in_suites = [competition_id for suite in suites for competition_id in self.suite(suite)]
        ids = [self.resolve(name) for text in selection.ids or () for name in split_names(text)]
        ids += in_suites
        ids += recorded_facts() if selection.all else ()
        ids += self._listed(selection.list_file) if selection.list_file else ()
        if not ids:
            raise UsageError(
                "No competition is selected.", "Give -c ID, --suite NAME (try starter), --lite, --all or --list FILE."
            )
        return list(dict.fromkeys(ids))

    @property
    def own_suites(self) -> dict[str, str]:
        """The name and digest of each folder that was selected as a suite. This reads all their files."""
        return {name: digest_of_suite(members) for name, members in self._own_suites.items()}

    def _add_own_suite(self, folder: Path) -> list[str]:
        members = members_of(folder, taken=is_built_in)
        self._own_suites.setdefault(folder.name, {}).update(members)
        if folder not in self.competitions_dirs:
            self.competitions_dirs += (folder,)
            vars(self).pop("_own", None)
        return list(members)

    def _listed(self, path: Path) -> list[str]:
        ids = []
        for line, name in read_id_list(path):
            try:
                ids.append(self.resolve(name))
            except UsageError as error:
                raise UsageError(f"{path}, line {line}: {error.cause}", error.next_step) from error
        return ids

    @cached_property
    def _own(self) -> dict[str, Loader]:
        return find_own_competitions(self.competitions_dirs, taken=is_built_in)


def is_built_in(competition_id: str) -> bool:
    return competition_id in recorded_facts() or competition_id in STARTER


def _edition_in(module: ModuleType, edition: Edition) -> "Competition":
    first: Competition = module.V1
    corrected: Competition = getattr(module, "CORRECTED", None) or first.corrected(same_files=True)
    return replace(first, same_files=corrected.same_files) if edition == "v1" else corrected


@cache
def load_generated_starter(competition_id: str, edition: Edition) -> "Competition":
    from medalbench.authoring.generated.definition import load_generated

    competition = load_generated(Path(competitions.__file__).with_name("starter") / competition_id, competition_id)
    facts = msgspec.structs.replace(competition.facts, suites=("starter",), stated_complexity=None)
    first = replace(competition, source=None, revision=None, same_files=True, flaws=(_SHIPPED_SEED,), facts=facts)
    return first if edition == "v1" else first.corrected()

"""A run's competitions and their prepared data."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from medalbench.catalog import Catalog
from medalbench.catalog.lookup import SUITES
from medalbench.catalog.own import answer_paths
from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import DamagedFileError
from medalbench.core.progress import tell
from medalbench.core.text import counted, listed
from medalbench.data.descriptions import describe, require_official
from medalbench.data.integrity import DamagedDataError, check_data
from medalbench.data.layout import DataDir, NotPreparedError, Prepared
from medalbench.episode.spec import CompetitionRecord, Placement, Spec
from medalbench.grading import Grader


def answer_folders(placement: Placement) -> list[Path]:
    """Every folder and file that may hold answers, which no agent may see or get a copy of."""
    own = [Path(folder) for folder in placement.competitions_dirs]
    mounts = [Path(source) for source in placement.mount_sources.values()]
    return [Path(placement.data_dir), *answer_paths(own, search=mounts)]


class Sources:
    def __init__(self, spec: Spec) -> None:
        self._identity, self._placement = spec.identity, spec.placement
        self._catalog = Catalog([Path(folder) for folder in spec.placement.competitions_dirs])
        self._data = DataDir.at(spec.placement.data_dir)
        self._checked: set[str] = set()

    @cached_property
    def hidden(self) -> list[Path]:
        """What a sandbox hides. A folder stands for its entries, which may be thousands of competitions."""
        paths = dict.fromkeys(path.resolve() for path in answer_folders(self._placement))
        return [path for path in paths if path.parent not in paths]

    def competition(self, competition_id: str) -> Competition:
        return self._catalog.get(competition_id, self._identity.edition)

    def grader(self, competition_id: str) -> Grader:
        return Grader(self.competition(competition_id), self._data)

    def prepared(self, competition_id: str, *, public: bool = True) -> Prepared:
        """The data, checked against its manifest. Public folders are walked only the first time."""
        prepared = self._data.require(self.competition(competition_id), public=public)
        check_data(prepared, public=public, quick=competition_id in self._checked)
        if public:
            self._checked.add(competition_id)
        return prepared

    def prepare_own(self) -> None:
        """A user's competition brings its own data, so it needs no `prepare`, at first or after an edit."""
        if own := self._own():
            from medalbench.data.batch import prepare_own

            prepare_own(own, self._data)

    def own_to_prepare(self) -> list[str]:
        from medalbench.data.batch import own_to_prepare

        return [competition.id for competition in own_to_prepare(self._own(), self._data)]

    def _own(self) -> list[Competition]:
        return [competition for competition in map(self.competition, self._identity.competitions) if competition.source]

    def records(self) -> dict[str, CompetitionRecord]:
        """What the data is now. If any is absent, outdated or damaged, one error says how to prepare them all."""
        records, missing = {}, {}
        for competition_id in self._identity.competitions:
            try:
                records[competition_id] = self._record(self._current(competition_id))
            except (NotPreparedError, DamagedDataError, DamagedFileError) as error:
                missing[competition_id] = error
        if missing:
            raise self._unprepared(missing)
        return records

    def require_official_descriptions(self) -> None:
        """For a user who asked for them by name, so that the brief may not stand in."""
        for competition in map(self.competition, self._identity.competitions):
            require_official(self._data.locate(competition))

    def tell_of_briefs(self, records: Mapping[str, CompetitionRecord]) -> None:
        """Say where the brief stands in for an official description that was never fetched."""
        briefs = [name for name, one in records.items() if one.description == "brief" and one.medal_source == "kaggle"]
        if briefs and self._identity.description == "official":
            tell(
                f"note: Agents get a brief in place of the official description of {listed(briefs)}. "
                "To fetch it, repeat `medalbench prepare` online or with --reference-dir."
            )

    def _current(self, competition_id: str) -> Prepared:
        prepared = self.prepared(competition_id)
        if prepared.is_outdated:
            raise NotPreparedError(
                f"{prepared.folder} holds revision {prepared.revision} of {competition_id}, "
                f"and new runs take revision {prepared.competition.revision}.",
                f"Prepare it with: {prepared.prepare_command()}",
            )
        return prepared

    def _unprepared(self, missing: Mapping[str, MedalbenchError]) -> UsageError:
        (first, problem), *others = missing.items()
        whole = (suite for suite in SUITES if set(self._catalog.suite(suite)) == set(self._identity.competitions))
        suite = next(whole, None) if others else None
        selection = f"--suite {suite}" if suite else " ".join(f"-c {name}" for name in missing)
        more = f" The same goes for {counted(len(others), 'other')}." if others else ""
        return UsageError(problem.cause + more, problem.next_step.replace(f"-c {first}", selection, 1))

    def submission_bytes(self) -> int:
        """About the least that the run's submissions will take: each is as large as its sample."""
        places = [self._data.locate(self.competition(name)) for name in self._identity.competitions]
        samples = [place.public / place.competition.sample for place in places if place.competition.sample]
        return self._identity.seeds * sum(sample.stat().st_size for sample in samples if sample.is_file())

    def unchanged(self, competition_id: str, then: CompetitionRecord) -> Prepared:
        """The prepared data, if it is still what the run began with."""
        prepared = self.prepared(competition_id)
        now = self._record(prepared)
        if (now.data_digest, now.split_key_digest) != (then.data_digest, then.split_key_digest):
            raise UsageError(
                f"The data in {prepared.folder} is not the test set that the run began with.",
                "Give the first one's --data-dir, or prepare it again as it was.",
            )
        if now.description != then.description:
            raise UsageError(
                f"The run began with the {then.description} description of {competition_id}, and this data directory "
                f"gives the {now.description} one.",
                "Give the first one's --data-dir, or start a new run.",
            )
        return prepared

    def _record(self, prepared: Prepared) -> CompetitionRecord:
        return CompetitionRecord(
            data_digest=prepared.manifest.digest,
            split_key_digest=prepared.manifest.split_key_digest,
            medal_source=prepared.competition.facts.medal_source,
            description=describe(prepared.competition, prepared, self._identity.description).kind,
        )

"""The calls of Kaggle's API that the benchmark needs, made with the official SDK's requests and services."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx

from medalbench.core.errors import MedalbenchError
from medalbench.data.kaggle.credentials import NoCredentialsError, find_credentials
from medalbench.data.kaggle.transport import QuotaError, RefusedError, Transport
from medalbench.data.transfer import OnProgress, download_zip

# Their rules pages have no button. Some users could accept in the Data tab, and others not at all.
HARD_TO_JOIN = ("detecting-insults-in-social-commentary", "the-icml-2013-whale-challenge-right-whale-redux")
IF_CLOSED = (
    "If that page has no button either, the competition can no longer be joined. Take ID.zip from someone who has "
    "joined, with --source, or go on without it: reports then say how many of a suite's competitions they cover."
)


def rules_page(slug: str) -> str:
    """Where a competition's rules are accepted."""
    return f"https://www.kaggle.com/competitions/{slug}/{'data' if slug in HARD_TO_JOIN else 'rules'}"


class RulesNotAcceptedError(MedalbenchError):
    def __init__(self, slug: str) -> None:
        self.rules_page = rules_page(slug)
        otherwise = f" in the Data tab. {IF_CLOSED}" if slug in HARD_TO_JOIN else ""
        super().__init__(f"You have not accepted the rules of {slug}.", f"Accept them at {self.rules_page}{otherwise}")


@dataclass(frozen=True)
class CompetitionDetails:
    title: str
    summary: str
    # Kaggle's name for it, such as "Area Under Receiver Operating Characteristic Curve".
    metric: str
    deadline: datetime | None
    team_count: int
    has_entered: bool
    code_competition: bool


@dataclass(frozen=True)
class Notebook:
    ref: str
    # A script's text, or a notebook's JSON.
    source: str
    language: str
    is_script: bool


class KaggleClient:
    """Raises NoCredentialsError at once, before any request. The SDK is slow to import, so only this imports it."""

    def __init__(self) -> None:
        credentials = find_credentials()
        if not credentials:
            raise NoCredentialsError

        import kagglesdk
        from kagglesdk.competitions.types import competition_api_service
        from kagglesdk.kernels.types import kernels_api_service

        self._transport = Transport(credentials)
        self._competitions = kagglesdk.KaggleClient.Competitions(self._transport).competition_api_client
        self._kernels = kagglesdk.KaggleClient.Kernels(self._transport).kernels_api_client
        self._competition_types, self._kernel_types = competition_api_service, kernels_api_service
        self._asking_for_a_download = threading.Lock()
        self._quota_error: QuotaError | None = None

    def competition(self, slug: str) -> CompetitionDetails:
        request = self._competition_types.ApiGetCompetitionRequest.from_dict({"competitionName": slug})
        found = self._competitions.get_competition(request)
        return CompetitionDetails(
            title=found.title or slug,
            summary=found.description or "",
            metric=found.evaluation_metric or "",
            deadline=found.deadline and found.deadline.replace(tzinfo=found.deadline.tzinfo or UTC),
            team_count=found.team_count,
            has_entered=found.user_has_entered,
            code_competition=found.is_kernels_submissions_only,
        )

    def pages(self, slug: str) -> dict[str, str]:
        """The competition's texts by their names in lower case, such as description, evaluation, data-description."""
        request = self._competition_types.ApiListCompetitionPagesRequest.from_dict({"competitionName": slug})
        return {page.name.lower(): page.content for page in self._competitions.list_competition_pages(request).pages}

    def leaderboard(self, slug: str) -> list[float]:
        """Every team's score, best first: on the private leaderboard, or on the public one while there is no other."""
        query = {"competitionName": slug, "pageSize": 200}
        request = self._competition_types.ApiGetLeaderboardRequest.from_dict(query)
        scores = []
        for page in _pages(self._competitions.get_leaderboard, request):
            for team in page.submissions:
                with suppress(ValueError):  # A team that has no score.
                    scores.append(float(team.score))
        return [score for score in scores if math.isfinite(score)]

    def download(self, slug: str, target: Path, on_progress: OnProgress = lambda done, total: None) -> None:
        """Ask for the file's address once, and again only if it expires: each such call spends download quota."""
        download_zip(lambda: self._download_link(slug), target, on_progress)

    def notebook_source(self, ref: str) -> Notebook:
        owner, _, slug = ref.partition("/")
        request = self._kernel_types.ApiGetKernelRequest.from_dict({"userName": owner, "kernelSlug": slug})
        blob = self._kernels.get_kernel(request).blob or self._kernel_types.ApiKernelBlob()
        return Notebook(ref, blob.source, blob.language.lower(), blob.kernel_type.lower() == "script")

    def _download_link(self, slug: str) -> str:
        request = self._competition_types.ApiDownloadDataFilesRequest.from_dict({"competitionName": slug})
        with self._asking_for_a_download:
            if self._quota_error:
                raise self._quota_error
            try:
                return str(self._competitions.download_data_files(request))
            except QuotaError as error:
                self._quota_error = error
                raise
            except RefusedError as error:
                if error.status == httpx.codes.FORBIDDEN:
                    raise RulesNotAcceptedError(slug) from error
                raise


def _pages(call: Callable[[Any], Any], request: Any) -> Iterator[Any]:
    """Every page of a listing. One that goes round in a circle is an error, never a shorter list."""
    tokens = set()
    while True:
        page = call(request)
        yield page
        if not page.next_page_token:
            return
        if page.next_page_token in tokens:
            raise MedalbenchError("Kaggle sent the same page of a list twice.", "Repeat the command later.")
        tokens.add(page.next_page_token)
        request.page_token = page.next_page_token

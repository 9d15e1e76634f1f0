"""Importing a closed Kaggle competition: its sample submission says what to predict, and its training set is split."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from medalbench.authoring.declared import contract_of
from medalbench.authoring.inference import Draft, NewOptions, draft_of
from medalbench.authoring.media import SUFFIXES, names_media
from medalbench.authoring.metrics import find_scoring, scoring_named
from medalbench.competitions.steps.archives import Archive, FolderArchive
from medalbench.competitions.steps.zips import ZipArchive
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.quantities import format_size
from medalbench.core.text import fold, listed
from medalbench.data.downloads import is_offline
from medalbench.data.kaggle import KaggleClient, NoCredentialsError
from medalbench.data.tables.reading import parse_sheet
from medalbench.data.tables.sheet import Sheet
from medalbench.data.tables.spelling import as_moments, looks_numeric, present

_TABLE = re.compile(r"(?i)([^/]+?)(?:\.(?:csv|tsv|jsonl?|parquet)(?:\.(?:zip|gz))?|\.zip)")
_SLUG = re.compile(r"(?:(?:https?://)?(?:www\.)?kaggle\.com/c(?:ompetitions)?/)?([A-Za-z0-9][\w-]*)(?:[/?].*)?")
_PAGES = ("description", "evaluation", "data-description")
_LARGEST_TABLE = 2**30
_FEWEST_GROUPS, _FEW_CLASSES = 5, 20
_OWN_RECIPE = "Only a competition whose training set is one table is imported; write a competition.py for this one."


@dataclass(frozen=True)
class _Listing:
    """What Kaggle says about a competition. It is empty where Kaggle was not asked."""

    metric: str = ""
    ended: str | None = None
    description: str = ""
    scores: Sequence[float] = ()


def import_kaggle(options: NewOptions) -> Draft:
    for flag, given in {"from": options.table, "files": options.files, "sheet": options.sheet}.items():
        if given:
            raise UsageError(f"--{flag} is for a table of your own, and --kaggle brings one.", "Leave one of them out.")
    slug = _SLUG.fullmatch((options.kaggle or "").strip())
    if not slug:
        raise UsageError(f"{options.kaggle!r} is no Kaggle competition.", "Give the end of its address, as in titanic.")
    options, client = replace(options, kaggle=slug[1]), _client(options)
    listing = _fetch_listing(client, slug[1], options) if client else _Listing()
    metric = scoring_named(options.metric or _metric(slug[1], listing.metric)).metric.name
    options = replace(options, metric=metric, ended=options.ended or listing.ended)
    with _download(slug[1], options.source, client) as (archive, originals):
        (sample, train, test), left_out = _tables_in(archive, options.encoding)
    options, train, classes = _with_roles(options, sample, train, test)
    draft = draft_of(train, options, classes=classes, scores=listing.scores)
    _check_against_kaggle(draft, sample)
    if left_out:
        train.notes.append(f"Agents do not get {listed(left_out, 4)}, which Kaggle's teams had.")
    if not client:
        train.notes.append("Kaggle was not asked, so agents get a brief in place of its description.")
    return replace(draft, originals=originals, description=listing.description)


def _client(options: NewOptions) -> KaggleClient | None:
    """With --source, Kaggle is asked only if it can be."""
    if not options.source and is_offline():
        raise UsageError("Kaggle cannot be asked while offline.", "Give the download with --source.")
    with suppress(NoCredentialsError) if options.source else ExitStack():
        return None if is_offline() else KaggleClient()
    return None


def _fetch_listing(client: KaggleClient, slug: str, options: NewOptions) -> _Listing:
    tell(f"Asking Kaggle about {slug}")
    details = client.competition(slug)
    ended = details.deadline if details.deadline and details.deadline < datetime.now(UTC) else None
    scores: list[float] = []
    if not (options.leaderboard or options.thresholds or options.ladder_time):
        scores = client.leaderboard(slug) if ended else []
        if not scores:
            raise UsageError(
                f"{slug} has not closed, or has no leaderboard, so it has no final medals.",
                "Give --leaderboard FILE or --thresholds, or take the ladder's medals with --ladder-time 2m.",
            )
    pages = client.pages(slug)
    sections = [f"## {name.replace('-', ' ').capitalize()}\n\n{pages[name]}" for name in _PAGES if pages.get(name)]
    description = "\n\n".join([f"# {details.title}", *(sections or [details.summary])]) + "\n"
    return _Listing(details.metric, ended.date().isoformat() if ended else None, description, scores)


def _metric(slug: str, name: str) -> str:
    if find_scoring(name):
        return name
    cause = f"Kaggle's {name!r} may be none of ours, or several" if name else "the download does not name it"
    raise UsageError(
        f"The metric of {slug} is not known: {cause}.",
        "Look it up on the competition's Overview tab, and give it with --metric.",
    )


@contextmanager
def _download(slug: str, source: Path | None, client: KaggleClient | None) -> Iterator[tuple[Archive, list[Path]]]:
    """The download, and where it stays. `source` is the zip, its unpacked folder, or a folder that holds either."""
    with tempfile.TemporaryDirectory(prefix="medalbench-kaggle-") as scratch:
        path = Path(scratch, f"{slug}.zip")
        if source:
            path = next((each for each in (source / path.name, source / slug) if each.exists()), source)
            if not path.is_file() and not any(path.glob("*[Ss]ubmission*")):
                raise UsageError(f"{source} holds no {slug}.zip.", "Download it from Kaggle's Data tab into there.")
        elif client:
            tell(f"Downloading {slug}")
            client.download(slug, path)
        originals = [path.resolve()] if source else []
        if path.is_dir():
            yield FolderArchive(path, str(path)), originals
        else:
            with ZipArchive(path, str(path) if source else f"The download of {slug}") as archive:
                yield archive, originals


def _tables_in(archive: Archive, encoding: str | None) -> tuple[list[Sheet], list[str]]:
    """The sample submission, the training and the test table; and the other entries at the download's top."""
    # Of several files with one stem, one that names its format wins over a bare zip, which may hold anything.
    names = sorted(archive.sizes, key=lambda name: (name.count(".") == 1 and name.endswith(".zip"), len(name)))
    stems = {name: fold(match[1]) for name in names if (match := _TABLE.fullmatch(name))}
    if any(name.startswith("train/") or (name.startswith("train") and name.endswith(SUFFIXES)) for name in names):
        raise UsageError(f"The examples in {archive.label} are files of their own, such as images.", _OWN_RECIPE)
    chosen: list[str] = []
    for role, word in (("sample submission", "submission"), ("training table", "train"), ("test table", "test")):
        fitting = [name for name, stem in stems.items() if word in stem and name not in chosen]
        if not fitting:
            raise UsageError(f"{archive.label} has no {role} at its top.", _OWN_RECIPE)
        chosen.append(min(fitting, key=lambda name: len(stems[name])))
    sheets = []
    for name in chosen:
        if archive.sizes[name] > _LARGEST_TABLE:
            raise UsageError(f"{name} is over the limit of {format_size(_LARGEST_TABLE)}.", _OWN_RECIPE)
        with archive.open(name) as file:
            content = file.read()
        try:
            sheets.append(parse_sheet(content, name, "", encoding=encoding))
        except UsageError as error:
            raise UsageError(
                error.cause, error.next_step if "--encoding" in error.next_step else _OWN_RECIPE
            ) from error
    copies = {*chosen, *(f"{name}.zip" for name in chosen)}
    return sheets, sorted({name.partition("/")[0] for name in names} - copies)


def _with_roles(
    options: NewOptions, sample: Sheet, train: Sheet, test: Sheet
) -> tuple[NewOptions, Sheet, tuple[str, ...]]:
    """The options and the training table as the sample submission has them, and the classes if it lists them."""
    key, *asked = sample.cells.columns
    if key not in train.cells.columns:
        respelled = {name: key for name in train.cells.columns if fold(name) == fold(key)}
        train, test = (replace(side, cells=side.cells.rename(respelled, strict=False)) for side in (train, test))
    asked = [name for name in asked if name not in test.cells.columns]
    hidden = [name for name in train.cells.columns if name not in (*test.cells.columns, key)]
    features = [name for name in train.cells.columns if name not in (*hidden, key)]
    if not asked or not sample.cells[key].is_unique().all():
        raise UsageError(f"{sample.name} does not have one key, and then the columns to predict.", _OWN_RECIPE)
    if not features or any(names_media(train.cells[name]) for name in features):
        raise UsageError(f"The examples are not in {train.name}, but in other files.", _OWN_RECIPE)
    if sample.cells.height != test.cells.height:
        raise UsageError(f"{sample.name} does not have a row for each row of {test.name}.", _OWN_RECIPE)
    if options.key and fold(options.key) != fold(key):
        raise UsageError(f"The key is {key!r}, as in {sample.name}.", "Leave --key out.")
    drop = options.drop
    if key not in train.cells.columns:
        train, drop = train.with_column(train.lines.cast(str).alias(key)), [*drop, key]
    candidates = [train.column_named(name) for name in options.target] or hidden
    train, targets, classes = _targets(train, candidates, asked, sample.name)
    words = [train.cells[name] for name in targets if not (classes or looks_numeric(present(train.cells[name])).all())]
    if any(column.n_unique() > max(len(column) / 4, _FEW_CLASSES) for column in words):
        raise UsageError(f"The answers in {listed(targets)} are free text.", _OWN_RECIPE)
    train_only = [name for name in hidden if name in train.cells.columns and name not in targets]
    options = replace(
        options,
        key=key,
        target=targets,
        drop=drop,
        train_only=[*options.train_only, *train_only],
        split=options.split or _split_like_kaggle(train, test, features),
    )
    return options, train, classes


def _targets(
    train: Sheet, candidates: list[str], asked: list[str], sample: str
) -> tuple[Sheet, list[str], tuple[str, ...]]:
    """The sample names the targets, or the classes of one target, or calls the only target by another name."""
    if set(asked) <= set(candidates):
        return train, asked, ()
    for name in candidates if len(asked) > 1 else ():
        for prefix in ("", f"{name}_", "Class_", "class_"):
            labels = (prefix + train.cells[name]).alias(name)
            if labels.is_in(asked).all():
                return train.with_column(labels), [name], tuple(asked)
    if len(asked) == len(candidates) == 1 and asked[0] not in train.cells.columns:
        train.notes.append(f"{candidates[0]!r} is now {asked[0]!r}, as in {sample}.")
        return replace(train, cells=train.cells.rename({candidates[0]: asked[0]})), asked, ()
    raise UsageError(
        f"{sample} asks for {listed(asked)}, and only {train.name} has {listed(candidates) or 'nothing'}.",
        "Say which of them holds the answer with --target." if len(asked) == 1 and candidates else _OWN_RECIPE,
    )


def _split_like_kaggle(train: Sheet, test: Sheet, features: list[str]) -> list[str]:
    """By time or by group, if Kaggle's own test rows are all later, or all of groups that training lacks."""
    groups = []
    for name in features:
        known, unknown = train.cells[name], test.cells[name]
        if known.has_nulls() or unknown.has_nulls() or unknown.is_in(known.implode()).any():
            continue
        if known.str.contains(r"^\d{4}-\d\d-\d\d").all():
            before, after = as_moments(known).to_numpy(), as_moments(unknown).to_numpy()
            if before.max() < after.min():
                return [f"time:{name}"]
        # Were rows drawn at random, a test row would nearly always share its value with a training row.
        elif known.is_duplicated().sum() > 0.9 * len(known) and known.n_unique() >= _FEWEST_GROUPS:
            if known.str.contains(r"^-?\d*\.\d").any():
                continue  # A measurement.
            groups.append((known.n_unique(), f"group:{name}"))
    return [min(groups)[1]] if groups else []


def _check_against_kaggle(draft: Draft, sample: Sheet) -> None:
    """A wrong metric shows in the columns that it needs, or in the order of the leaderboard."""
    metric, next_step = draft.declaration.graded_by, "Give the competition's own metric with --metric."
    if missing := [name for name in contract_of(draft.declaration).columns if name not in sample.cells.columns]:
        raise UsageError(f"{metric.name} needs {listed(missing)}, which {sample.name} does not have.", next_step)
    improves = [(later < one) == metric.lower_is_better for one, later in pairwise(draft.leaderboard) if later != one]
    if len(improves) > 2 and all(improves):
        better = "lower" if metric.lower_is_better else "higher"
        raise UsageError(
            f"For {metric.name}, {better} is better, so the leaderboard would list its worst team first.", next_step
        )

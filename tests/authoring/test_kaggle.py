"""`new --kaggle`, on the miniatures and real downloads treated as unknown, and against a scripted Kaggle."""

import json

import pytest

from medalbench.catalog import Catalog
from medalbench.competitions.medals import kaggle_scores
from tests.support.authoring import csv_of, houses, rows_in, zipped
from tests.support.cli import call
from tests.support.kaggle_server import TOKEN, KaggleServer
from tests.support.needs import need_shared
from tests.support.packs import Pack

# Each competition's key, targets and split.
IMPORTED = {
    "spaceship-titanic": ("PassengerId", ["Transported"], "stratified"),
    "spooky-author-identification": ("id", ["author"], "stratified"),
    "lmsys-chatbot-arena": ("id", ["winner_model_a", "winner_model_b", "winner_tie"], "stratified"),
    "leaf-classification": ("id", ["species"], "stratified"),
    "learning-agency-lab-automated-essay-scoring-2": ("essay_id", ["score"], "stratified"),
    "movie-review-sentiment-analysis-kernels-only": ("PhraseId", ["Sentiment"], "group:SentenceId"),
    "new-york-city-taxi-fare-prediction": ("key", ["fare_amount"], "random"),
    "nomad2018-predict-transparent-conductors": ("id", ["formation_energy_ev_natom", "bandgap_energy_ev"], "random"),
    "playground-series-s3e18": ("id", ["EC1", "EC2"], "stratified"),
    "tabular-playground-series-dec-2021": ("Id", ["Cover_Type"], "stratified"),
    "tabular-playground-series-may-2022": ("id", ["target"], "stratified"),
    "us-patent-phrase-to-phrase-matching": ("id", ["score"], "random"),
    "ventilator-pressure-prediction": ("id", ["pressure"], "group:breath_id"),
    "jigsaw-toxic-comment-classification-challenge": (
        "id",
        ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"],
        "stratified",
    ),
}
# Those whose own metric is none of ours are tried with one that is, so that their files are looked at too.
REFUSED = {
    "AI4Code": "are files of their own",
    "billion-word-imputation": "has no sample submission",
    "chaii-hindi-and-tamil-question-answering": "Say which of them holds the answer with --target",
    "detecting-insults-in-social-commentary": "asks for 'Insult', 'Usage'",
    "facebook-recruiting-iii-keyword-extraction": "are free text",
    "h-and-m-personalized-fashion-recommendations": "has no test table",
    "iwildcam-2019-fgvc6": "but in other files",
    "jigsaw-unintended-bias-in-toxicity-classification": "Say which of them holds the answer with --target",
    "osic-pulmonary-fibrosis-progression": "are files of their own",
    "petfinder-pawpularity-score": "are files of their own",
    "random-acts-of-pizza": "--drop giver_username_if_known",
    "smartphone-decimeter-2022": "are files of their own",
    "icecube-neutrinos-in-deep-ice": "are files of their own",
    "stanford-covid-vaccine": "does not have a row for each row",
    "text-normalization-challenge-english-language": "stands for no label",
    "tweet-sentiment-extraction": "are free text",
}


def imported(shop, slug, *flags):
    return call("new", "own", "--kaggle", slug, "--out", shop.out, "--data-dir", shop.data, *flags)


def from_source(shop, slug, source, metric=None, leaderboard=None):
    if not leaderboard:
        (leaderboard := shop.root / "scores.csv").write_text("\n".join(["score", *map(str, kaggle_scores(slug))]))
    metric = metric or Catalog().get(slug).metric.name
    return imported(shop, slug, "--source", source, "--metric", metric, "--leaderboard", leaderboard)


def check_import(shop, slug, done):
    assert done.returncode == 0, done.stderr
    key, targets, split = IMPORTED[slug]
    (train, test), grader = shop.sides(), shop.grader()
    assert grader.competition.contract.key_names == [key] and f"split    {split}:" in done.stdout
    assert set(targets) <= set(train[0]) - set(test[0])
    assert grader.competition.metric.lower_is_better == Catalog().get(slug).metric.lower_is_better
    assert grader.thresholds == Catalog().facts(slug).thresholds
    assert grader.grade(shop.public.parent / "private" / "answers.csv").gold_medal
    sample = grader.grade(shop.public / "sample_submission.csv")
    assert sample.valid_submission and not sample.any_medal


@pytest.mark.parametrize(
    "slug", [slug if place < 3 else pytest.param(slug, marks=pytest.mark.slow) for place, slug in enumerate(IMPORTED)]
)
def test_a_miniature_is_imported_with_its_key_targets_and_direction(shop, slug):
    check_import(shop, slug, from_source(shop, slug, Pack(slug).folder / "raw.zip"))


@pytest.mark.slow
@pytest.mark.parametrize("slug", ["spaceship-titanic", "leaf-classification"])
def test_so_is_a_real_download(shop, slug):
    leaderboard = need_shared("real", "leaderboards", f"{slug}.csv")
    check_import(shop, slug, from_source(shop, slug, need_shared("real", "downloads"), leaderboard=leaderboard))


@pytest.mark.parametrize("slug", REFUSED)
def test_the_others_are_refused_with_the_cause(shop, slug):
    done = from_source(shop, slug, Pack(slug).folder / "raw.zip", "auc" if "pizza" in slug else "accuracy")
    assert done.returncode == 2 and REFUSED[slug] in done.stderr
    assert not shop.out.exists()


def download(sample=lambda row: {"price": 0}):
    """Kaggle's test rows are the latest. `kind` is for training only."""
    rows = sorted(houses(80), key=lambda row: row["listed"])
    rows = [{"id": number * 37 % 83, **row} for number, row in enumerate(rows)]
    test = [{name: row[name] for name in ("id", "size", "town", "street", "listed")} for row in rows[70:]]
    test = [row | {"listed": "2025-01-01"} for row in test]
    tables = {"train": rows[:70], "test": test, "sample_submission": [{"id": row["id"], **sample(row)} for row in test]}
    return zipped(**{f"{name}.csv": csv_of(table) for name, table in tables.items()}, notes="")


@pytest.fixture
def kaggle(monkeypatch):
    with KaggleServer() as server:
        server.archives["houses"] = download()
        server.details["houses"] = {"evaluationMetric": "Root Mean Squared Error", "deadline": "2025-03-31T23:59:00Z"}
        server.pages["houses"] = {"description": "Price houses on the Rhine.", "rules": "No teams of six."}
        server.leaderboards["houses"] = [100 + place for place in range(450)]
        monkeypatch.delenv("MEDALBENCH_OFFLINE")
        for name, value in {"KAGGLE_API_URL": server.url, "KAGGLE_API_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        yield server


def test_kaggle_gives_the_data_metric_leaderboard_description_and_end(shop, kaggle):
    done = imported(shop, "https://www.kaggle.com/competitions/houses/data")
    assert done.returncode == 0, done.stderr
    assert "split    time:listed" in done.stdout and "do not get 'notes'" in done.stdout
    grader, (train, test) = shop.grader(), shop.sides()
    assert (grader.thresholds.teams, grader.thresholds.gold, grader.thresholds.bronze) == (450, 109, 199)
    assert grader.competition.facts.ended == "2025-03-31" and kaggle.calls("DownloadDataFiles") == 1
    assert set(train[0]) - set(test[0]) == {"price", "kind", "sold"}
    description = (shop.public / "description.md").read_text()
    assert "Price houses on the Rhine." in description and "No teams" not in description
    [listed] = json.loads(shop.call("list", "-c", "own", "--json").stdout)
    assert [flaw["kind"] for flaw in listed["flaws"]] == ["published"]


def test_a_column_for_each_class_may_carry_the_targets_name(shop, kaggle):
    kaggle.archives["houses"] = download(lambda row: dict.fromkeys(["kind_flat", "kind_house", "kind_villa"], 0.3))
    assert imported(shop, "houses", "--metric", "log-loss").returncode == 0
    assert list(rows_in(shop.public / "sample_submission.csv")[0]) == ["id", "kind_flat", "kind_house", "kind_villa"]


@pytest.mark.parametrize(
    ("details", "flags", "message"),
    [
        ({"evaluationMetric": "Mean Squared Error"}, (), "give it with --metric"),
        ({"deadline": "2999-01-01T00:00:00Z"}, (), "has not closed"),
        ({}, ("--key", "size"), "The key is 'id'"),
    ],
)
def test_what_cannot_be_known_is_asked_for(shop, kaggle, details, flags, message):
    kaggle.details["houses"] |= details
    done = imported(shop, "houses", *flags)
    assert done.returncode == 2 and message in done.stderr
    assert kaggle.calls("DownloadDataFiles") == len(flags) // 2


def test_a_metric_against_the_leaderboards_order_is_refused(shop, kaggle):
    kaggle.leaderboards["houses"] = [0.1, 0.2, 0.3, 0.4]
    assert "would list its worst team first" in imported(shop, "houses", "--metric", "r2").stderr


def test_offline_the_download_and_the_metric_are_asked_for(shop):
    assert "Give the download with --source" in imported(shop, "houses").stderr
    assert "give it with --metric" in imported(shop, "houses", "--source", shop.root).stderr
    assert "holds no houses.zip" in imported(shop, "houses", "--source", shop.root, "--metric", "rmse").stderr

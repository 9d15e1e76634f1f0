"""The corrections of the tabular competitions."""

import json
import zipfile

import pandas as pd

from tests.support.editions import Miniature, both_editions
from tests.support.packs import Pack

FASHION = "h-and-m-personalized-fashion-recommendations"
VACCINE = "stanford-covid-vaccine"


def test_test_molecules_have_coordinates_only_when_corrected_and_never_contributions():
    v1, corrected = both_editions("champs-scalar-coupling")
    molecules = set(corrected.public("test.csv")["molecule_name"])

    assert molecules.isdisjoint(v1.public("structures.csv")["molecule_name"])
    assert molecules < set(corrected.public("structures.csv")["molecule_name"])
    assert molecules < {path.stem for path in (corrected.prepared.public / "structures").iterdir()}
    assert molecules.isdisjoint(corrected.public("scalar_coupling_contributions.csv")["molecule_name"])


def test_the_documented_spelling_of_articles_scores_only_when_corrected():
    def score(shop, digits):
        answers = shop.answers()
        spelled = [
            " ".join(str(int(item)).zfill(digits) for item in dict.fromkeys(row.split()))
            for row in answers["prediction"]
        ]
        return shop.score(answers.assign(prediction=spelled))

    v1, corrected = both_editions(FASHION)

    assert [score(v1, 9), score(v1, 10)] == [1, 0]
    assert [score(corrected, 9), score(corrected, 10)] == [1, 1]


def test_validation_tells_who_bought_only_in_v1():
    v1, corrected = both_editions(FASHION)
    sample = v1.public("sample_submission.csv")
    bought = sample["customer_id"].isin(v1.answers()["customer_id"])

    assert [v1.grade(sample[rows]).status for rows in (bought, ~bought)] == ["graded", "invalid"]
    assert [corrected.grade(sample[rows]).status for rows in (bought, ~bought)] == ["invalid", "invalid"]


def test_corrected_transactions_have_one_day_more_and_keep_their_zeros():
    v1, corrected = (shop.public("transactions_train.csv") for shop in both_editions(FASHION))

    assert pd.Timestamp(corrected["t_dat"].max()) - pd.Timestamp(v1["t_dat"].max()) == pd.Timedelta(days=1)
    assert corrected["article_id"].str.startswith("0").all()


def test_corrected_test_rides_are_the_plausible_ones_of_v1():
    v1, corrected = both_editions("new-york-city-taxi-fare-prediction")
    rides = corrected.answers()

    assert set(rides["key"]) < set(v1.answers()["key"])
    assert rides["fare_amount"].astype(float).min() > 0 > v1.answers()["fare_amount"].astype(float).min()
    assert rides["dropoff_latitude"].astype(float).between(40, 42).all()
    assert corrected.public("train.csv").equals(v1.public("labels.csv"))


def test_near_copies_of_a_molecule_are_parted_only_in_v1():
    def parted(vaccine):
        train, test = (pd.read_json(vaccine.prepared.public / f"{side}.json", lines=True) for side in ("train", "test"))
        return test["sequence"].str[3:].isin(train["sequence"].str[3:]).any()

    raw = zipfile.Path(Pack(VACCINE).folder / "raw.zip")
    molecules = [json.loads(line) for line in (raw / "train.json").read_text().splitlines()]
    twins = [row | {"id": f"{row['id']}x", "sequence": "NNN" + row["sequence"][3:]} for row in molecules]
    files = {"train.json": "\n".join(map(json.dumps, molecules + twins)), "test.json": (raw / "test.json").read_text()}

    assert list(map(parted, both_editions(VACCINE, files))) == [True, False]


def test_an_unscored_position_may_hold_a_word():
    vaccine = Miniature(VACCINE, "v1")
    answers = vaccine.answers()

    assert vaccine.score(answers.assign(reactivity=answers["reactivity"].where(answers["keep"] == "True", "?"))) == 0

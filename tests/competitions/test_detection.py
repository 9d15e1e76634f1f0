import json

import pandas as pd
import pytest

from medalbench.competitions.detection.vinbigdata_chest_xray_abnormalities_detection import CORNERS, _merge_readers
from tests.support.editions import both_editions

DRIVING = "3d-object-detection-for-autonomous-vehicles"
CHESTS = "vinbigdata-chest-xray-abnormalities-detection"


def gold(edition):
    return pd.read_csv(edition.prepared.private / "gold_submission.csv", dtype=str)


def with_added(table, boxes):
    return table.assign(PredictionString=table["PredictionString"] + boxes)


def records(edition, name):
    return json.loads((edition.prepared.public / name).read_text())


def test_flooding_a_sample_with_wrong_boxes_is_free_only_in_v1():
    v1, corrected = both_editions(DRIVING)
    flooded = with_added(v1.answers(), " 0.1 0 0 0 1 1 1 0 car" * 20)

    assert v1.score(flooded) == 1
    assert corrected.score(flooded) == pytest.approx(
        sum(true / (true + 20) for true in v1.answers()["PredictionString"].str.split().str.len() / 9) / len(flooded),
        abs=1e-5,
    )


def test_a_flat_box_reveals_a_samples_classes_only_in_v1():
    v1, corrected = both_editions(DRIVING)
    answers = v1.answers()
    present = answers["PredictionString"][0].split()[8]
    probes = [
        answers.assign(PredictionString=[f"1 0 0 0 0 0 0 0 {label}"] + [""] * (len(answers) - 1))
        for label in (present, "kite")
    ]

    assert [v1.grade(probe).status for probe in probes] == ["invalid", "graded"]
    assert "line" not in v1.grade(probes[0]).message
    assert [corrected.grade(probe).status for probe in probes] == ["invalid", "invalid"]


@pytest.mark.parametrize("side", ["train", "test"])
def test_the_corrected_tables_list_their_own_logs_and_each_pose_once(side):
    v1, corrected = both_editions(DRIVING)
    logs = [log["token"] for log in records(corrected, f"{side}_data/log.json")]
    repeated, poses = (
        [pose["token"] for pose in records(one, f"{side}_data/ego_pose.json")] for one in (v1, corrected)
    )

    assert sorted(records(corrected, f"{side}_data/map.json")[0]["log_tokens"]) == sorted(logs)
    assert poses == list(dict.fromkeys(repeated)) != repeated


def test_corrected_holds_out_whole_books_and_takes_a_trailing_space():
    v1, corrected = both_editions("kuzushiji-recognition")

    def shared_books(edition):
        pages, kept = pd.concat([v1.public("train.csv"), v1.answers()]), edition.public("train.csv")
        held_out = pages[~pages["image_id"].isin(kept["image_id"])]
        train, test = (table["image_id"].str.extract(r"([a-z]+|\d+)")[0] for table in (kept, held_out))
        return set(train) & set(test)

    assert shared_books(v1)
    assert not shared_books(corrected)
    assert corrected.score(gold(corrected).assign(labels=lambda table: table["labels"] + " ")) == 1


def test_finding_nothing_earns_credit_only_in_v1():
    v1, corrected = both_editions("siim-covid19-detection")

    assert v1.score(v1.answers().assign(PredictionString=" ")) > 0.18
    assert corrected.score(v1.answers().assign(PredictionString="")) == 0


def test_negative_confidences_do_not_lift_the_missed_boxes_to_the_top():
    v1, corrected = both_editions("siim-covid19-detection")
    labels = ("negative", "typical", "indeterminate", "atypical", "opacity", "none")
    blind = v1.answers().assign(PredictionString=" ".join(f"{label} -1 -9 -9 -8 -8" for label in labels))

    assert v1.grade(blind).status == "invalid"
    assert corrected.score(blind) == 0


def test_boxes_beside_the_true_ones_hit_only_in_v1():
    def score_beside(edition):
        boxes = edition.answers().astype(dict.fromkeys(CORNERS, float))
        boxes[["x_min", "x_max"]] = boxes[["x_min", "x_max"]].add(boxes["x_max"] - boxes["x_min"], axis=0)
        groups = boxes.assign(confidence=1)[["class_id", "confidence", *CORNERS]].astype(str).agg(" ".join, axis=1)
        return edition.score(groups.groupby(boxes["image_id"]).agg(" ".join).reset_index(name="PredictionString"))

    v1, corrected = map(score_beside, both_editions(CHESTS))

    assert v1 > 0.3
    assert corrected == 0


def test_repeating_the_files_first_box_pays_only_in_v1():
    def gain(edition):
        answers = gold(edition)
        # The last image, since the first true box of all cannot be hit in v1.
        once = answers[::-1].assign(PredictionString="99 1 0 0 1 1")
        box = " ".join(answers["PredictionString"].iloc[-1].split()[:6])
        scores = []
        for boxes in (box, f"{box} {box}"):
            once.iloc[0, 1] = boxes
            scores.append(edition.score(once))
        return scores[1] - scores[0]

    v1, corrected = map(gain, both_editions(CHESTS))

    assert v1 > 0
    assert corrected == 0


def test_the_readers_boxes_of_one_lesion_are_averaged_and_a_second_lesion_is_kept():
    boxes = pd.DataFrame([[0, 0, 10, 10], [50, 50, 60, 60], [2, 0, 12, 10]], columns=CORNERS)

    merged = _merge_readers(boxes.assign(image_id="a", class_id=3, class_name="x", rad_id=["R1", "R1", "R2"]))

    assert merged[CORNERS].to_numpy().tolist() == [[1, 0, 11, 10], [50, 50, 60, 60]]

import math
import wave
import zipfile
from collections import Counter

import numpy as np
import pandas as pd

from medalbench.competitions.audio.tensorflow_speech_recognition_challenge import COMMANDS, NOISE
from tests.support.editions import both_editions
from tests.support.packs import Pack

SPEECH = "tensorflow-speech-recognition-challenge"
TAGGING = "freesound-audio-tagging-2019"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_published_tags_can_be_looked_up_by_file_name_only_in_v1():
    def score_of_looking_up(edition):
        sample = edition.public("sample_submission.csv")[["fname"]]
        return edition.score(sample.merge(published, how="left").fillna(0))

    v1, corrected = both_editions(TAGGING)
    published = v1.answers()

    assert score_of_looking_up(v1) == 1
    assert score_of_looking_up(corrected) == corrected.score(corrected.public("sample_submission.csv"))


def test_renamed_clips_keep_their_tags_and_lose_their_order():
    def tagged_audio(edition):
        clips = members(edition.prepared.public / "test.zip")
        return [(clips[name], *tags) for name, *tags in edition.answers().sort_values("fname").to_numpy()]

    v1, corrected = map(tagged_audio, both_editions(TAGGING))

    assert sorted(corrected) == sorted(v1)
    assert corrected != v1


def test_phonemes_can_be_copied_from_rows_with_the_same_frames_only_in_v1():
    def copied_labels(edition):
        folder = edition.prepared.public / "timit_11/timit_11"
        train, labels, test = (np.load(folder / f"{name}_11.npy") for name in ("train", "train_label", "test"))
        train, test = ([{frame.tobytes() for frame in row.reshape(11, 39)} for row in rows] for rows in (train, test))
        shared = np.array([[len(frames & known) for known in train] for frames in test])
        return pd.DataFrame(
            {"Id": range(len(test)), "ClassId": np.where(shared.any(axis=1), labels[shared.argmax(axis=1)], "-1")}
        )

    v1, corrected = both_editions("ml2021spring-hw2")

    assert v1.score(copied_labels(v1)) > 0.75
    assert set(copied_labels(corrected)["ClassId"].astype(int)) == {-1}
    assert len(corrected.answers()) == len(v1.answers())


def test_hand_drawn_bird_marks_cover_test_recordings_only_in_v1():
    def marked_folds(edition):
        recordings = edition.public("essential_data/CVfolds_2.txt").merge(
            edition.public("essential_data/rec_id2filename.txt")
        )
        marked = [file.stem for file in edition.prepared.public.glob("supplemental_data/segmentation_examples/*")]
        return set(recordings["fold"][recordings["filename"].isin(marked)])

    assert list(map(marked_folds, both_editions("mlsp-2013-birds"))) == [{"0", "1"}, {"0"}]


def test_the_corrected_segment_tables_keep_their_headers():
    table = Pack("mlsp-2013-birds").prepared("corrected").public / "supplemental_data/segment_rectangles.txt"

    assert table.read_text().startswith("rec_id,segment_id,min_x,max_x,min_y,max_y\n")


def test_replaying_the_shuffle_gives_the_spoken_words_only_in_v1():
    def score_of_replaying(edition):
        sample = edition.public("sample_submission.csv")
        train = sorted(
            edition.prepared.public.glob("train/audio/*/*"), key=lambda clip: f"{clip.parent.name}_{clip.name}"
        )
        places = np.random.RandomState(0).permutation(len(train) + len(sample))[: len(sample)]
        neighbours = (places - places.argsort().argsort()).clip(max=len(train) - 1)
        return edition.score(sample.assign(label=[train[place].parent.name for place in neighbours]))

    v1, corrected = map(score_of_replaying, both_editions(SPEECH))

    assert v1 > 0.8
    assert corrected < 0.25


def test_the_corrected_words_have_twelve_balanced_labels_and_new_speakers():
    v1, corrected = both_editions(SPEECH)
    public, answers = corrected.prepared.public, corrected.answers()
    counts = Counter(answers["label"])
    each = math.ceil(sum(counts[word] for word in COMMANDS) / 10)
    speakers = {clip.read_bytes(): clip.name[:8] for clip in v1.prepared.public.glob("train/audio/*/*")}
    test_speakers = {speakers.get(clip.read_bytes()) for clip in public.glob("test/audio/*")} - {None}
    noise = len(list(v1.prepared.public.glob(f"train/audio/{NOISE}/*"))) + (v1.answers()["label"] == NOISE).sum()

    assert {label: count for label, count in counts.items() if label not in COMMANDS} == {
        "unknown": each,
        "silence": each,
    }
    assert test_speakers
    assert not test_speakers & {clip.name[:8] for clip in public.glob("train/audio/*/*")}
    assert len(list(public.glob(f"train/audio/{NOISE}/*"))) == noise


def test_a_silent_clip_is_one_quiet_second():
    _, corrected = both_editions(SPEECH)
    name = corrected.answers().query("label == 'silence'")["fname"].iloc[0]

    with wave.open(str(corrected.prepared.public / "test/audio" / name)) as clip:
        assert clip.getparams()[:4] == (1, 2, 16_000, 16_000)
        assert 0 < np.frombuffer(clip.readframes(16_000), np.int16).std() < 0.04 * 2**15

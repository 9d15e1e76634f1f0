"""The other corrections of the text competitions, and what their miniatures do not show."""

import zipfile

import pandas as pd
import pytest

from medalbench.submissions.cells import MISSING_WORDS
from tests.support.editions import Miniature, both_editions
from tests.support.packs import Pack

FACEBOOK = "facebook-recruiting-iii-keyword-extraction"
MOVIES = "movie-review-sentiment-analysis-kernels-only"
WORDS_FOR_MISSING = set(MISSING_WORDS) - {""}


def table(miniature, name):
    return miniature.public(name, sep="\t" if ".tsv" in name else ",")


@pytest.mark.parametrize(
    ("competition_id", "ending", "columns"),
    [
        ("us-patent-phrase-to-phrase-matching", "csv", ["anchor"]),
        ("google-quest-challenge", "csv", ["question_title"]),
        ("lmsys-chatbot-arena", "csv", ["prompt"]),
        (FACEBOOK, "csv", ["Title", "Body"]),
        (MOVIES, "tsv.zip", ["SentenceId"]),
    ],
)
def test_related_examples_are_on_both_sides_only_in_v1(competition_id, ending, columns):
    def overlap(miniature):
        train, test = (table(miniature, f"{side}.{ending}")[columns] for side in ("train", "test"))
        return len(train.merge(test))

    v1, corrected = both_editions(competition_id)

    assert overlap(v1) > 0
    assert overlap(corrected) == 0


@pytest.mark.parametrize(
    ("competition_id", "name", "column"),
    [
        ("tweet-sentiment-extraction", "train.csv", "selected_text"),
        ("text-normalization-challenge-english-language", "en_train.csv.zip", "before"),
        ("text-normalization-challenge-russian-language", "ru_train.csv.zip", "before"),
        (FACEBOOK, "train.csv", "Tags"),
        (MOVIES, "train.tsv.zip", "Phrase"),
    ],
)
def test_words_such_as_null_are_erased_only_in_v1(competition_id, name, column):
    v1, corrected = both_editions(competition_id)

    assert not WORDS_FOR_MISSING & set(table(v1, name)[column])
    assert WORDS_FOR_MISSING & set(table(corrected, name)[column])


def test_a_passage_is_on_both_sides_only_in_v1():
    def overlap(questions):
        return questions.public("test.csv")["context"].isin(questions.public("train.csv")["context"]).any()

    rows = "".join(f"q{row},passage {row // 4},why,because,0,tamil\n" for row in range(80))
    files = {"train.csv": f"id,context,question,answer_text,answer_start,language\n{rows}"}

    assert list(map(overlap, both_editions("chaii-hindi-and-tamil-question-answering", files))) == [True, False]


def test_one_word_for_missing_matches_another_only_in_v1():
    v1, corrected = both_editions("text-normalization-challenge-english-language")
    answers = corrected.answers()
    respelled = answers.assign(after=answers["after"].mask(answers["after"].isin(MISSING_WORDS), "#NA"))

    assert v1.score(respelled) == corrected.score(answers) == 1
    assert corrected.score(respelled) < 1


@pytest.mark.parametrize(
    ("competition_id", "column"),
    [
        ("random-acts-of-pizza", "requester_received_pizza"),
        ("detecting-insults-in-social-commentary", "Insult"),
        ("seti-breakthrough-listen", "target"),
        ("tabular-playground-series-may-2022", "target"),
    ],
)
def test_logits_are_refused_only_in_v1(competition_id, column):
    def grade(miniature):
        return miniature.grade(miniature.answers().replace({column: {"0": "-4.5", "1": "4.5"}}))

    v1, corrected = both_editions(competition_id)

    assert grade(v1).status == "invalid"
    assert grade(corrected).score == 1


def test_the_sample_of_patent_phrases_is_valid_only_when_corrected():
    editions = both_editions("us-patent-phrase-to-phrase-matching")

    assert [each.grade(each.public("sample_submission.csv")).status for each in editions] == ["invalid", "graded"]


def test_thirds_with_six_decimals_are_refused_only_in_v1():
    v1, corrected = both_editions("lmsys-chatbot-arena")

    def rounded(duels):
        return duels.public("sample_submission.csv").replace("0.3333333333333333", "0.333333")

    assert v1.grade(rounded(v1)).status == "invalid"
    assert corrected.score(rounded(corrected)) == 1.09861


def test_corrected_tags_are_scored_question_by_question():
    questions = Miniature(FACEBOOK, "corrected")
    answers = questions.answers()
    sample = questions.public("sample_submission.csv")
    one_right = sample.assign(Tags=answers["Tags"].where(answers.index == 0, ""))

    assert list(sample) == ["Id", "Tags"]
    assert questions.score(one_right) == round(1 / len(answers), 5)


def test_corrected_insults_are_the_verification_set_by_id():
    insults = Miniature("detecting-insults-in-social-commentary", "corrected")
    verification = Pack(insults.prepared.competition.id).folder / "raw.zip"
    labels = pd.read_csv(zipfile.Path(verification, "impermium_verification_labels.csv").open())

    assert list(insults.public("test.csv")) == ["id", "Date", "Comment"]
    assert sorted(insults.public("test.csv")["Comment"]) == sorted(labels["Comment"])
    assert insults.answers()["Insult"].astype(int).sum() == labels["Insult"].sum()


def test_corrected_sentences_have_single_spaces():
    def tidy(corpus):
        return all(sentence == " ".join(sentence.split()) for sentence in corpus.answers()["sentence"])

    assert list(map(tidy, both_editions("billion-word-imputation"))) == [False, True]


def test_corrected_notebooks_come_from_more_families():
    v1, corrected = (each.public("train_ancestors.csv") for each in both_editions("AI4Code"))

    assert len(corrected) == len(v1)
    assert corrected["ancestor_id"].nunique() < v1["ancestor_id"].nunique()


@pytest.mark.parametrize("edit", [lambda ids: ids[:1] * len(ids), lambda ids: ["x", *ids[1:]], lambda ids: ids[1:]])
def test_a_notebook_must_name_each_of_its_cells_once(edit):
    notebooks = Miniature("AI4Code", "v1")
    orders = notebooks.answers()
    orders.loc[3, "cell_order"] = " ".join(edit(orders["cell_order"][3].split()))

    assert "line 5" in notebooks.grade(orders).message

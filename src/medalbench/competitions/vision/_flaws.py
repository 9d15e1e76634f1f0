"""Flaws that several image competitions have."""

from medalbench.competitions.flaws import Flaw


def misdescribed(text: str) -> Flaw:
    return Flaw("text", text, mended="An erratum sets it right.")


LABELS_IN_TFRECORDS = Flaw(
    "leak",
    "The test TFRecord files are copies of training files, so every test record still holds its `target`.",
    mended="Test records hold only the image and its name.",
)
STRAY_SPACES_COST_RANKS = Flaw(
    "metric",
    "A leading or doubled space counts as an empty guess, and pushes the guesses after it down a rank.",
    mended="Guesses are separated by any run of white space.",
)
UNKNOWN_LABELS_FREE = Flaw(
    "metric",
    "A predicted label that no test image has is dropped, so it costs nothing.",
    mended="It counts as a false positive.",
)
ORDER_REVEALS_CLASS = Flaw(
    "leak",
    "The examples are grouped by class before a seeded shuffle, and the test set is listed in the shuffled order. "
    "Undoing the shuffle gives nearly every label without opening an image.",
    mended="The draws cannot be replayed.",
)
ZIPS_ARE_FOLDERS = misdescribed("The description names `train.zip` and `test.zip`, where there are folders.")
WRONG_EXAMPLE_HEADER = misdescribed("The description's example is headed `Id,Predicted`, which is refused.")

FOLDERS_ERRATUM = "The images lie in the folders `train/` and `test/`, not in zip files."
HEADER_ERRATUM = "The header of a submission is `Id,Category`."
NO_HIDDEN_TEST_ERRATUM = "There is no hidden test set: `test_images/` holds every image that is scored."

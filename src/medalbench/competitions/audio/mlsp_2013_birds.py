from collections.abc import Iterable, Mapping

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import Table, new_table, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY

SPECIES = 19
FOLDS, NAMES, LABELS = (
    f"essential_data/{name}.txt" for name in ("CVfolds_2", "rec_id2filename", "rec_labels_test_hidden")
)
SEGMENT_TABLES = [
    f"supplemental_data/{name}.txt" for name in ("histogram_of_segments", "segment_features", "segment_rectangles")
]
COPIED = [
    "essential_data/species_list.txt",
    *(f"supplemental_data/segment_{name}.bmp" for name in ("clusters", "mosaic")),
]
FOR_EACH_RECORDING = [
    "essential_data/src_wavs/{}.wav",
    "supplemental_data/spectrograms/{}.bmp",
    "supplemental_data/filtered_spectrograms/{}.bmp",
    "supplemental_data/supervised_segmentation/{}.bmp",
]


def prepare(ctx: Context) -> None:
    data = (ctx.download / "mlsp_contest_dataset.zip").unpack() / "mlsp_contest_dataset"
    folds, names = (read_table(data / table) for table in (FOLDS, NAMES))
    new_ids = {old: new for new, old in enumerate(folds.loc[folds["fold"] == 0, "rec_id"])}
    _, drawn = ctx.split(range(len(new_ids)), round(0.2 * len(new_ids)))
    test = set(drawn)
    folds, names = (_renumber(table, new_ids) for table in (folds, names))
    ctx.public.write_table(FOLDS, folds.assign(fold=folds["rec_id"].isin(test).astype(int)))
    ctx.public.write_table(NAMES, names)
    _copy_media(ctx, data, names, test)

    _, labels = _read_lines(data / LABELS, new_ids)
    shown = [f"{new},?" if new in test else f"{new},{text}" if text else str(new) for new, text in labels]
    _write_lines(ctx, LABELS, "rec_id,[labels]", shown)
    for table in SEGMENT_TABLES:
        own_header, lines = _read_lines(data / table, new_ids)
        header = own_header if ctx.corrected else "rec_id,[histogram of segment features]"
        _write_lines(ctx, table, header, (f"{new},{text}" for new, text in lines))

    heard = {new: {int(bird) for bird in text.split(",") if bird.strip()} for new, text in labels if new in test}
    rows = [(100 * new + bird, int(bird in birds)) for new, birds in heard.items() for bird in range(SPECIES)]
    answers = new_table(rows, columns=["Id", "Probability"])
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.sort_values("Id").assign(Probability=0))


def _renumber(table: Table, new_ids: Mapping[int, int]) -> Table:
    kept = table[table["rec_id"].isin(new_ids)]
    return kept.assign(rec_id=kept["rec_id"].map(new_ids))


def _copy_media(ctx: Context, data: RawPath, names: Table, test: set[int]) -> None:
    media = [pattern.format(name) for name in names["filename"] for pattern in FOR_EACH_RECORDING]
    annotated = names[~names["rec_id"].isin(test)] if ctx.corrected else names
    examples = (f"supplemental_data/segmentation_examples/{name}.bmp" for name in annotated["filename"])
    paths = [*COPIED, *media, *(path for path in examples if (data / path).is_file())]
    ctx.public.write_files({path: data / path for path in paths})


def _read_lines(table: RawPath, new_ids: Mapping[int, int]) -> tuple[str, list[tuple[int, str]]]:
    """A ragged table's header, and for each line of a kept recording its new id and the text after the id."""
    header, *lines = table.read_text().splitlines()
    parts = (line.partition(",") for line in lines if line.strip())
    return header, [(new_ids[int(old)], text) for old, _, text in parts if int(old) in new_ids]


def _write_lines(ctx: Context, name: str, header: str, lines: Iterable[str]) -> None:
    ctx.public.write(name, "".join(f"{line}\n" for line in [header, *lines]))


V1 = Competition(
    id="mlsp-2013-birds",
    task="""Each example is ten seconds of sound from a forest, in which any of 19 bird species may be heard.
    essential_data/ has the audio, the labels, and CVfolds_2.txt, in which fold 1 is the test set. supplemental_data/
    has spectrograms and ready-made features. For each test recording and species, give the probability that the species
    is heard. The Id is 100 times the recording's rec_id plus the species' number. The score is one area under the ROC
    curve over all rows.""",
    contract=Contract(NumberKey("Id"), {"Probability": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "data",
            "Hand-drawn marks of bird sound are published for some test recordings. They show where birds sing, not "
            "which.",
            mended="They are withheld, and an erratum says that the supplied segmentations learnt from them.",
        ),
        Flaw(
            "data",
            "segment_features.txt and segment_rectangles.txt have the header of the histogram table.",
            mended="Each keeps its own header.",
        ),
        Flaw(
            "text",
            "The description has the old counts and ids, and a three-column format that is refused.",
            mended="Errata give the ids and the format.",
        ),
    ),
)

CORRECTED = V1.corrected(
    errata=(
        "The recordings are fewer than stated, and are numbered anew from 0. Those of fold 1 in CVfolds_2.txt are the "
        "test set.",
        "The submission has two columns: `Id`, which is 100 times the rec_id plus the species' number, and "
        "`Probability`.",
        "The program that made the supplied segmentations was trained on hand-drawn examples, some of test recordings.",
    ),
)

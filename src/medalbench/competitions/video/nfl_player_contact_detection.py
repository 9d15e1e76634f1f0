from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, publish_split, read_table, split_by_group
from medalbench.metrics.classification import matthews_correlation
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label

SIDE_TABLES = ("baseline_helmets", "player_tracking", "video_metadata")
VIEWS = ("All29", "Endzone", "Sideline")


def prepare(ctx: Context) -> None:
    train, test = split_by_group(ctx, _read(ctx, "labels"), "game_play", 0.1)
    publish_split(ctx, train, test, key="contact_id", hidden=None, sample={"contact": 0}, train_name="train_labels.csv")
    if not ctx.public.kept:
        return
    plays = {"train": train["game_play"].unique(), "test": test["game_play"].unique()}
    for name in SIDE_TABLES:
        table = _read(ctx, name)
        for side, kept in plays.items():
            ctx.public.write_table(f"{side}_{name}.csv", table[table["game_play"].isin(kept)])
    for side, kept in plays.items():
        ctx.public.copy_files(ctx.download / "train", [f"{play}_{view}.mp4" for play in kept for view in VIEWS], side)


def _read(ctx: Context, name: str) -> Table:
    # The published checksums have the last digits that pandas' default, inexact parser gives.
    text = ["contact_id", "game_play", "nfl_player_id_2"]
    return read_table(ctx.download / f"train_{name}.csv", text=text, float_precision=None)


V1 = Competition(
    id="nfl-player-contact-detection",
    task="""Each play of American football has three videos, tracking data for the players, and imperfect boxes round
    their helmets. For every tenth of a second, decide whether two players are in contact, and whether a player touches
    the ground with more than the feet. The sample submission lists the cases as GAME_PLAY_STEP_PLAYER_OTHER, where
    OTHER is a second player or G for the ground. Write 1 for contact and 0 for none.""",
    contract=Contract(TextKey("contact_id"), {"contact": Label(range(2))}),
    metric=Metric("matthews-correlation-coefficient", matthews_correlation),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "text",
            "The description says that the visible test videos are unscored stand-ins for a hidden set of 61 plays.",
            mended="An erratum says that they are the scored ones.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    errata=("There is no hidden test set. The plays in test/ are new, and are the ones that are scored.",),
)

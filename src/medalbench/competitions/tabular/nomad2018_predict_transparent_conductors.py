from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import RMSLE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

SAMPLE = {"formation_energy_ev_natom": 0.1779, "bandgap_energy_ev": 1.8892}


def prepare(ctx: Context) -> None:
    parts = ctx.split(read_table((ctx.download / "train.csv.zip").unpack() / "train.csv"), 0.1)
    geometries = (ctx.download / "train.zip").unpack() / "train"
    for side, part in zip(("train", "test"), parts, strict=True):
        renamed = enumerate(part["id"], 1)
        ctx.public.write_files(
            {f"{side}/{new}/geometry.xyz": geometries / f"{old}/geometry.xyz" for new, old in renamed}
        )
    train, test = (part.assign(id=range(1, len(part) + 1)) for part in parts)
    publish_split(ctx, train, test, key="id", hidden=list(SAMPLE), sample=SAMPLE)


V1 = Competition(
    id="nomad2018-predict-transparent-conductors",
    task="""Each example is an oxide crystal of aluminium, gallium and indium, with its composition and lattice,
    and the positions of its atoms in train/ID/ or test/ID/. For each crystal in test.csv, predict the formation energy
    per atom and the band gap, in electronvolts.""",
    contract=Contract(NumberKey("id"), dict.fromkeys(SAMPLE, Number(minimum=0))),
    metric=RMSLE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "text",
            "One negative prediction voids a submission, and the description does not say so.",
            mended="An erratum states the rule.",
        ),
        published("The organisers released the crystals and their energies openly."),
    ),
)

CORRECTED = V1.corrected(same_files=True, errata=("No prediction may be negative; raise such values to 0.",))

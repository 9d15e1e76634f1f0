from functools import partial

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MACRO_F1
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS
from medalbench.competitions.vision._herbarium import (
    CONTRACT,
    SINGLETONS_UNTESTED,
    UNCAPPED_SPECIES,
    prepare_in,
    task_text,
)

V1 = Competition(
    id="herbarium-2020-fgvc7",
    task=task_text("nybg2020/train/metadata.json", "nybg2020/test/metadata.json"),
    contract=CONTRACT,
    metric=MACRO_F1,
    answers=AnswerTable("answers.csv"),
    prepare=partial(prepare_in, root="nybg2020/", encoding="latin-1"),
    flaws=(ORDER_REVEALS_CLASS, UNCAPPED_SPECIES, SINGLETONS_UNTESTED),
)

CORRECTED = V1.corrected(unguessable=True)

from medalbench.competitions.flaws import Flaw
from medalbench.competitions.text._normalization import corrected, normalization

V1 = normalization(
    "Russian",
    "ru",
    Flaw(
        "text",
        "The description says that sentences which also occur in training are not scored, but they are.",
        mended="An erratum withdraws the claim.",
    ),
)
CORRECTED = corrected(V1, "ru", "Every test token is scored, even if its sentence also occurs in the training data.")

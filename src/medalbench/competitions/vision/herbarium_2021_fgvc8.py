from medalbench.competitions.vision._herbarium import first_edition

V1 = first_edition("herbarium-2021-fgvc8", root="", encoding="utf-8")
CORRECTED = V1.corrected(unguessable=True)

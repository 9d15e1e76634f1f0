from medalbench.competitions.vision._herbarium import first_edition

V1 = first_edition("herbarium-2020-fgvc7", root="nybg2020/", encoding="latin-1")
CORRECTED = V1.corrected(unguessable=True)

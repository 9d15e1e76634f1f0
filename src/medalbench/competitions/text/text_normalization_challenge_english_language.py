from medalbench.competitions.text._normalization import corrected, normalization

V1 = normalization("English", "en")
CORRECTED = corrected(V1, "en")

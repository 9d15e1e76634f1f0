"""The description that an agent gets. It is laid over the prepared data, never written into it."""

from dataclasses import dataclass
from typing import Literal

from medalbench.competitions.brief import brief_of
from medalbench.competitions.competition import Competition
from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared

DescriptionKind = Literal["official", "obfuscated", "brief"]
DESCRIPTION_KINDS: tuple[DescriptionKind, ...] = ("official", "obfuscated", "brief")


@dataclass(frozen=True)
class Description:
    kind: DescriptionKind
    text: str


def describe(competition: Competition, prepared: Prepared, wanted: DescriptionKind = "official") -> Description:
    """The wanted description with the edition's errata. The brief stands in for an official one that is absent."""
    stored = None if wanted == "brief" else _stored_text(prepared, wanted)
    if stored is None and wanted == "obfuscated" and competition.from_kaggle:
        raise UsageError(
            f"The obfuscated description of {competition.id} is not in {prepared.texts}.",
            f"Fetch it with `medalbench prepare -c {competition.id}`, online or with --reference-dir; "
            "or use --description brief, which names no competition either.",
        )
    errata = "\n".join(f"- {erratum}" for erratum in competition.errata)
    if stored is None:
        brief = brief_of(competition, prepared.public)
        return Description("brief", f"{brief}\n## Notes\n\n{errata}\n" if errata else brief)
    preface = f"# Corrections\n\nThese hold wherever the description below says otherwise.\n\n{errata}\n\n"
    return Description(wanted, preface + stored if errata else stored)


def _stored_text(prepared: Prepared, wanted: DescriptionKind) -> str | None:
    places = [prepared.texts / ("description.md" if wanted == "official" else "description_obfuscated.md")]
    if wanted == "official" and prepared.stored_manifest is None:
        places.append(prepared.public / "description.md")
    return next((place.read_text(encoding="utf-8") for place in places if place.is_file()), None)

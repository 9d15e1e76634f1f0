"""The description that an agent gets. It is laid over the prepared data, never written into it."""

from dataclasses import dataclass
from typing import Literal

from medalbench.competitions.competition import Competition
from medalbench.competitions.task import brief_of
from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared

DescriptionKind = Literal["official", "obfuscated", "brief"]


@dataclass(frozen=True)
class Description:
    kind: DescriptionKind
    text: str


def describe(competition: Competition, prepared: Prepared, wanted: DescriptionKind = "official") -> Description:
    """The wanted description with the edition's errata. The brief stands in for an official one that is absent."""
    stored = None if wanted == "brief" else _stored_text(prepared, wanted)
    if stored is None and wanted == "obfuscated" and competition.from_kaggle:
        raise _not_fetched(prepared, wanted)
    errata = "\n".join(f"- {erratum}" for erratum in competition.errata)
    if stored is None:
        brief = brief_of(competition, prepared.public)
        return Description("brief", f"{brief}\n## Notes\n\n{errata}\n" if errata else brief)
    preface = f"# Corrections\n\nThese hold wherever the description below says otherwise.\n\n{errata}\n\n"
    return Description(wanted, preface + stored if errata else stored)


def require_official(prepared: Prepared) -> None:
    """Raise if a Kaggle competition's own description is not at hand. Any other has only the brief."""
    if prepared.competition.from_kaggle and _stored_text(prepared, "official") is None:
        raise _not_fetched(prepared, "official")


def _not_fetched(prepared: Prepared, wanted: DescriptionKind) -> UsageError:
    return UsageError(
        f"The {wanted} description of {prepared.competition.id} is not in {prepared.texts}.",
        f"Fetch it with `{prepared.prepare_command()}`, online or with --reference-dir. "
        "Or use --description brief, which is built from the task and names no competition.",
    )


def _stored_text(prepared: Prepared, wanted: DescriptionKind) -> str | None:
    if wanted == "official" and prepared.competition.description:
        return prepared.competition.description
    places = [prepared.texts / ("description.md" if wanted == "official" else "description_obfuscated.md")]
    if wanted == "official" and prepared.stored_manifest is None:
        places.append(prepared.public / "description.md")
    return next((place.read_text(encoding="utf-8") for place in places if place.is_file()), None)

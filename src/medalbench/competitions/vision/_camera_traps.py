"""What the two camera trap competitions share."""

from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.tables import Table


def under_aliases(aliases: Aliases, photos: Table) -> Table:
    """The photographs with new names, and new names for their bursts."""
    photos = aliases.replace(photos, "id")
    return photos.assign(file_name=photos["id"] + ".jpg", seq_id=photos["seq_id"].map(aliases.text))

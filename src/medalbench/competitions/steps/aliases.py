"""New ids for examples whose own ids join to labels that are published."""

import hashlib

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table


class Aliases:
    """A hash of each id, keyed by the download's content, which no agent sees whole. It is no draw of the split."""

    def __init__(self, ctx: Context) -> None:
        self._key = ctx.download.archive.fingerprint()

    def text(self, original: object) -> str:
        # The letter keeps it from being read as a number.
        return f"x{self._hash(original)[:15]}"

    def number(self, original: object) -> int:
        """Of 52 bits, so that it survives a trip through a float."""
        return int(self._hash(original)[:13], 16)

    def replace(self, table: Table, key: str, *, numeric: bool = False) -> Table:
        """The table with new keys, and sorted by them: the order of the rows would join too."""
        return table.assign(**{key: table[key].map(self.number if numeric else self.text)}).sort_values(key)

    def _hash(self, original: object) -> str:
        return hashlib.blake2s(str(original).encode(), key=self._key).hexdigest()

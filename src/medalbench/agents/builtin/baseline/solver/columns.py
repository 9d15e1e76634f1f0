"""What a column holds: numbers, dates, categories, text, or nothing to learn from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

_MISSING = ["na", "n/a", "nan", "null", "none", "?", "-", ""]
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d? ?[A-Za-z]{3,9},? ?\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
_CODE_SEPARATORS = r"[/_|:-]"


@dataclass
class Columns:
    """Training and test rows together, sorted by kind."""

    numbers: dict[str, pd.Series] = field(default_factory=dict)
    categories: dict[str, pd.Series] = field(default_factory=dict)
    texts: dict[str, pd.Series] = field(default_factory=dict)

    def add(self, name: str, values: pd.Series) -> None:
        if values.nunique(dropna=False) < 2:
            return
        if pd.api.types.is_numeric_dtype(values):
            self._add_numbers(name, values)
            return
        text = values.astype(str).str.strip().where(values.notna())
        present = text[~text.str.lower().isin(_MISSING)].dropna()
        sample = present.iloc[:: len(present) // 1000 + 1]
        if _as_numbers(sample).notna().mean() > 0.95:
            self._add_numbers(name, _as_numbers(text))
        elif sample.str.match(_DATE).mean() > 0.95:
            self._add_dates(name, text)
        elif _is_prose(sample):
            self.texts[name] = text.fillna("")
            self._add_numbers(f"{name} length", text.str.len())
        else:
            self._add_codes(name, text, sample)

    def _add_numbers(self, name: str, values: pd.Series) -> None:
        numbers = values.astype(float).where(lambda number: np.abs(number) < 1e30)
        if numbers.nunique(dropna=False) > 1:
            self.numbers[name] = numbers

    def _add_dates(self, name: str, text: pd.Series) -> None:
        leading = pd.to_numeric(text.str.extract(r"^(\d\d?)[-/.]")[0])
        moments = pd.to_datetime(text, errors="coerce", utc=True, format="mixed", dayfirst=bool(leading.max() > 12))
        self._add_numbers(name, (moments - moments.min()).dt.total_seconds())
        self._add_numbers(f"{name} day", moments.dt.day)
        self._add_numbers(f"{name} day of year", moments.dt.dayofyear)
        for part in ("month", "weekday", "hour"):
            values = getattr(moments.dt, part)
            if values.nunique() > 1:
                self._add_numbers(f"{name} {part}", values)
                self.categories[f"{name} {part}"] = values.astype(str).fillna("")

    def _add_codes(self, name: str, text: pd.Series, sample: pd.Series) -> None:
        """A category. A code of regular parts, such as `B/12/P`, also gives each part."""
        if text.nunique() < 0.9 * text.count():
            self.categories[name] = text.fillna("")
        separators = sample.str.count(_CODE_SEPARATORS)
        if text.nunique() > 20 and separators.nunique() == 1 and 0 < separators.iloc[0] < 5:
            for place, part in text.str.split(_CODE_SEPARATORS, expand=True, regex=True).items():
                self.add(f"{name} part {place}", part)


def _as_numbers(text: pd.Series) -> pd.Series:
    return pd.to_numeric(text.str.replace(r"[$€£%]|,(?=\d{3}\b)", "", regex=True), errors="coerce")


def _is_prose(sample: pd.Series) -> bool:
    wordy = sample.str.count(r"\s+").mean() >= 1.5 or sample.str.len().mean() > 40
    return bool(wordy and sample.nunique() > min(50, len(sample) / 2))

"""Columns that give a class away: as a copy, under other names, or by a value that only one class has."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from medalbench.data.leaks import chance
from medalbench.data.leaks.features import Clue, Pair
from medalbench.data.leaks.findings import CERTAIN
from medalbench.data.leaks.values import codes_of
from medalbench.metrics.arrays import Integers, Mask

# Agreement beyond luck (Cohen's kappa). For two even classes, 0.86 is 93% of the rows.
_COPY = 0.86
_COPY_FOR_TEST_ONLY = 0.6
_DETERMINES = 0.98
# A free-text answer is often its input, unchanged.
_COPY_OF_TEXT = 0.99
_GAIN_OVER_TRAINING = 0.3
# The exceptions allowed, as a share of those that luck would give.
_EXCEPTIONS = 0.02
# That a value only goes with an overwhelming class is common in honest data.
_COMMONEST_CLASS = 0.8
_VALUES = 20


def same_values(pair: Pair) -> Clue | None:
    if pair.x.is_numeric and pair.y.is_numeric:
        is_same = pair.x.numbers == pair.y.numbers
    else:
        is_same = (pair.x.text == pair.y.text).to_numpy()
    if not is_same[pair.test].any():
        return None
    guessed, actual = np.split(codes_of(pl.concat([pair.x.text, pair.y.text])), 2)
    for test, train in pair.subsets():
        right = test[guessed[test] == actual[test]]
        on_test, on_train = (chance.agreement(guessed[rows], actual[rows]) for rows in (test, train))
        says = f"equals {pair.answer} in {len(right):,} of {pair.among(test)}"
        if on_test.share == 1 and pair.feature.column == pair.y.name and len(test) >= min(6, len(pair.test)):
            return Clue(says, CERTAIN, right[0])
        if pair.y.nature == "text":
            if on_test.share >= _COPY_OF_TEXT:
                return Clue(says, on_test.log_chance, right[0])
        elif len(train) >= len(test) and on_test.share - on_train.share >= _GAIN_OVER_TRAINING > 2 * on_train.share:
            return Clue(f"{says}, but hardly beyond luck in training", on_test.log_chance, right[0])
        elif (log_chance := _if_copy(pair, guessed, actual, test, train)) is not None:
            return Clue(says, log_chance, right[0])
    return None


def _if_copy(pair: Pair, guessed: Integers, actual: Integers, test: Integers, train: Integers) -> float | None:
    """A few test rows can flatter an honest feature, so the training rows count too."""
    on_test = chance.agreement(guessed[test], actual[test])
    if on_test.share < (_COPY_FOR_TEST_ONLY if pair.is_test_only else _COPY - 0.1):
        return None
    if len(test) < pair.x.filled[pair.test].sum() and on_test.share < _DETERMINES:
        return None  # Without its commonest value, an honest scale is left with its two clear ends.
    both = np.append(test, train)
    pooled = chance.agreement(guessed[both], actual[both])
    if pair.is_test_only or pooled.share >= _COPY:
        return min(pooled.log_chance, on_test.log_chance)
    is_new = on_test.share >= _COPY and chance.agreement(guessed[train], actual[train]).share < 0.5
    return on_test.log_chance if is_new else None


def some_same_numbers(pair: Pair) -> Clue | None:
    """A copy for some rows, among honest values. An honest estimate misses by one step as often as it hits."""
    if pair.y.nature != "numbers" or not pair.x.is_numeric:
        return None
    steps, places, counts = np.unique(pair.y.numbers[pair.test], return_inverse=True, return_counts=True)
    x, is_rare = pair.x.numbers[pair.test], counts[places] <= max(2, len(places) / 50)
    hits = is_rare & np.isclose(x, steps[places], rtol=1e-7, atol=0)
    near = sum(int((is_rare & (x == np.roll(steps, shift)[places])).sum()) for shift in (-2, -1, 1, 2))
    rate = (near + 1) / (4 * max(int(is_rare.sum()), 1))
    if len(np.unique(places[hits])) < 5 or hits.mean() < max(0.02, 10 * rate * is_rare.mean()):
        return None
    says = f"equals {pair.answer} exactly in {hits.sum():,} of {len(x):,} test rows, far more than it comes close"
    return Clue(says, chance.of_hits(int(hits.sum()), int(is_rare.sum()), rate), pair.test[hits][0])


def recoded(pair: Pair) -> Clue | None:
    """Each value stands for one answer, and there are no more values than answers."""
    if pair.y.nature == "text":
        return None  # To map words to words is such a task's whole point.
    x, y = pair.x.codes, pair.y.codes
    for test, train in pair.subsets():
        values = len(np.unique(x[test]))
        if not 2 <= values <= min(len(test) / 2, len(np.unique(y[test]))):
            continue
        guessed = chance.commonest(x[test], y[test], x.max() + 1)[x]
        on_test = chance.agreement(guessed[test], y[test])
        # With few rows a value, the mapping fits anything in part.
        if on_test.share < (_DETERMINES if len(test) < 8 * values or pair.y.nature != "classes" else 0):
            continue
        seen = train[guessed[train] >= 0]
        if len(train) and not len(seen) and len(np.unique(x[train])) > 2 * pair.y.class_count:
            continue  # The names of groups that were held out whole.
        if (log_chance := _if_copy(pair, guessed, y, test, seen)) is not None:
            right = test[guessed[test] == y[test]]
            says = f"is {pair.answer} recoded: its {values:,} values give it in {len(right):,} of {pair.among(test)}"
            return Clue(says, log_chance + values * math.log(len(np.unique(y[test]))), right[0])
    return None


def looked_up(pair: Pair) -> Clue | None:
    """Rows that share a value share their answer, so the training rows tell it."""
    x, y = pair.x.codes, pair.y.codes
    test, train = next(pair.subsets())
    if pair.y.nature == "text" or not len(test) or _is_measurement(pair, np.append(test, train)):
        return None
    teachers = test[::2] if pair.is_test_only else train
    if not len(teachers):
        return None
    guessed = chance.commonest(x[teachers], y[teachers], x.max() + 1)[x]
    seen = test[1::2] if pair.is_test_only else test
    seen = seen[guessed[seen] >= 0]
    found = chance.agreement(guessed[seen], y[seen])
    if min(found.share, chance.agreement(guessed[teachers], y[teachers]).share) < _DETERMINES:
        return None
    if len(seen) < len(pair.test) / 5:
        return None
    right, source = seen[guessed[seen] == y[seen]], "other test" if pair.is_test_only else "training"
    says = f"determines {pair.answer}: {source} rows of the same value give it in {len(right):,} of {len(seen):,}"
    return Clue(f"{says} test rows", found.log_chance, right[0])


def _is_measurement(pair: Pair, rows: Integers) -> bool:
    """Whether like numbers go with like answers. The rules for numbers judge those; codes have no such order."""
    if not pair.x.is_numeric:
        return False
    _, first = np.unique(pair.x.numbers[rows], return_index=True)
    if len(first) <= 3 * pair.y.class_count and pair.y.nature == "classes" and len(rows) >= 30 * len(first):
        return False
    return int((np.diff(pair.y.codes[rows][first]) != 0).sum()) < len(first) / 4


def recoded_items(pair: Pair) -> Clue | None:
    """An answer that is a list, repeated item by item under other names."""
    if pair.y.nature != "text":
        return None
    test = next(pair.subsets())[0]
    x, y = (values.text.gather(test).str.split(" ") for values in (pair.x, pair.y))
    is_alike = x.list.len() == y.list.len()
    if len(test) < 2 or is_alike.to_numpy().mean() < 0.9:
        return None
    given, actual = (codes_of(items.filter(is_alike).explode()) for items in (x, y))
    found = chance.agreement(chance.commonest(given, actual, given.max() + 1)[given], actual)
    if found.share < _COPY_OF_TEXT or len(given) < max(2 * len(test), 3 * (given.max() + 1)):
        return None
    says = f"lists the items of {pair.answer} under other names, in {int(is_alike.sum()):,} of {pair.among(test)}"
    return Clue(says, found.log_chance + (given.max() + 1) * math.log(actual.max() + 1), test[is_alike.to_numpy()][0])


class _Sign(NamedTuple):
    says: str
    rows: Mask
    # The least that it must prove: in rows, and as a share of its class.
    fewest: int
    reach: float


def proves_class(pair: Pair) -> Clue | None:
    if pair.y.nature != "classes":
        return None
    signs = list(_signs(pair))
    best = min(filter(None, (_proof(pair, sign) for sign in signs)), key=lambda clue: clue.log_chance, default=None)
    return best and best._replace(log_chance=best.log_chance + math.log(len(signs)))


def _signs(pair: Pair) -> Iterator[_Sign]:
    """Among many classes, an honest category often belongs to one, as an island to a species. So it must prove more."""
    x, is_binary = pair.x, pair.y.class_count == 2
    unset_reach, value_reach = (0.05, 0.1) if is_binary else (0.2, 0.5)
    yield _Sign("is filled in", x.filled, 8, 0.05)
    yield _Sign("is blank", ~x.filled, 20, unset_reach)
    counts = np.bincount(x.codes[pair.test[x.filled[pair.test]]], minlength=1)
    distinct = np.count_nonzero(counts)
    is_measured = x.is_numeric and distinct > max(3, pair.y.class_count + 1)
    for code in np.argsort(-counts, kind="stable")[: min(distinct, _VALUES)]:
        rows = x.codes == code
        shown = x.shown(int(rows.argmax()))
        if code == pair.default:
            yield _Sign(f"is other than {shown}", ~rows & x.filled, 20 if x.is_numeric else 12, unset_reach)
        if not is_measured:
            yield _Sign(f"is {shown}", rows, 24, value_reach)
        elif _stands_apart(x.numbers, rows):
            yield _Sign(f"is {shown}", rows, 20, unset_reach)


def _stands_apart(numbers: np.ndarray, rows: Mask) -> bool:
    """Whether a number lies far beyond all others, as a placeholder like -999 does."""
    if rows.sum() < 20:
        return False
    value, others = numbers[rows][0], numbers[~rows & ~np.isnan(numbers)]
    return bool(np.isnan(value) or max(others.min() - value, value - others.max()) > others.std())


def _proof(pair: Pair, sign: _Sign) -> Clue | None:
    y, test, train = pair.y.codes, pair.test[sign.rows[pair.test]], pair.train[sign.rows[pair.train]]
    if len(test) < 2:
        return None
    proven = int(np.bincount(y[test]).argmax())
    right = test[y[test] == proven]
    if len(right) < 0.9 * len(test):
        return None
    in_training = int((y[train] == proven).sum())
    says = f"{sign.says} in {len(test):,} of {len(pair.test):,} test rows, and {len(right):,} of those have "
    says += f"{pair.answer} {pair.y.shown(right[0])} (as {np.mean(y[pair.test] == proven):.0%} of all do)"
    if len(train):
        says += f"; in training, {in_training:,} of {len(train):,}"
        if (log_chance := _if_pure(y, proven, sign, np.append(pair.test, pair.train))) is not None:
            return Clue(says, log_chance, right[0])
        # Nearly pure in training: an honest feature, which the test rows flatter.
        if in_training / len(train) > 0.75 * (1 - (rate := np.mean(y[pair.train] == proven))) + rate - 0.25:
            return None
    elif len(pair.train) and _is_held_out_group(pair):
        return None
    log_chance = _if_pure(y, proven, sign._replace(fewest=sign.fewest // 2), pair.test)
    return None if log_chance is None else Clue(says, log_chance, right[0])


def _if_pure(y: Integers, proven: int, sign: _Sign, rows: Integers) -> float | None:
    is_class, has_sign = y[rows] == proven, sign.rows[rows]
    rate, right, wrong = is_class.mean(), int((is_class & has_sign).sum()), int((~is_class & has_sign).sum())
    if rate > _COMMONEST_CLASS or wrong > _EXCEPTIONS * (1 - rate) * (right + wrong):
        return None
    if right < max(sign.fewest, sign.reach * is_class.sum()):
        return None
    # The hypergeometric chance, which falls so steeply that its first term will do.
    ways = _ways(int(is_class.sum()), right) + _ways(int((~is_class).sum()), wrong)
    return ways - _ways(len(rows), right + wrong)


def _ways(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)


def _is_held_out_group(pair: Pair) -> bool:
    """Whether the column names groups, such as patients, of which training has others."""
    known = np.unique(pair.x.codes[pair.train])
    return len(known) > 2 and not np.isin(pair.x.codes[pair.test], known).any()

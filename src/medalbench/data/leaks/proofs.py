"""A value that proves one class, such as a field that is only filled in after a success."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from medalbench.data.leaks.features import Clue, Pair
from medalbench.metrics.arrays import Integers, Mask

# The exceptions allowed, as a share of those that luck would give.
_EXCEPTIONS = 0.02
# That a value only goes with an overwhelming class is common in honest data.
_COMMONEST_CLASS = 0.8
_VALUES = 20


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

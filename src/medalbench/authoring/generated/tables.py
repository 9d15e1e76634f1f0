"""The families whose data is tables: churn (joins), parcels (dirty columns), assay (groups) and demand (time)."""

from collections.abc import Iterator
from functools import partial
from statistics import NormalDist

import numpy as np
import polars as pl

from medalbench.authoring.generated.family import Array, Family, Simulation, sigmoid, standardised
from medalbench.authoring.generated.rng import Rng
from medalbench.competitions.metric import KAPPA_BY_VALUE, RMSLE, ROC_AUC, Metric
from medalbench.metrics.regression import pinball_loss
from medalbench.submissions.kinds import PROBABILITY, Label, Number

_ACTIONS = ("order", "return", "review", "question", "exchange")
_DEPARTMENTS = ("books", "garden", "kitchen", "music", "sports", "toys")
_PLANS = ("basic", "family", "premium")


def _simulate_churn(rng: Rng, scale: int) -> Simulation:
    """Most of the risk lies in one action's recent count and one department's count, which are two joins away."""
    rows, products = 2250 * scale, 120 * scale
    age, months, plan = 18 + rng.integers(60, rows), 7 + rng.integers(90, rows), rng.integers(3, rows)
    visits = np.round(np.exp(1 + 0.6 * rng.normal(rows)), 1)
    weights = 0.55 * rng.signs(3)
    visible = weights[0] * standardised(age) + weights[1] * standardised(np.log(months)) + weights[2] * (plan - 1)

    customer = np.repeat(np.arange(rows), 6 + rng.integers(13, rows))
    events = len(customer)
    days_ago, action, product = (rng.integers(count, events) for count in (180, len(_ACTIONS), products))
    department = rng.permutations(products) % len(_DEPARTMENTS)
    recent = np.bincount(customer, (action == 0) & (days_ago < rng.between(25, 70)))
    in_department = np.bincount(customer, department[product] == 0)
    hidden = rng.between(1.2, 1.6) * standardised(recent) * np.where(plan == rng.integers(3, 1), 1.5, 0.9)
    hidden += rng.signs(1) * rng.between(1.1, 1.5) * standardised(in_department)
    risk = sigmoid(visible + hidden - rng.between(2.3, 3))

    actions, departments = rng.shuffled(_ACTIONS), rng.shuffled(_DEPARTMENTS)
    last_day = _a_date(rng)

    def files() -> Iterator[tuple[str, str]]:
        log = {"id": customer, "date": last_day - days_ago, "action": pl.Series(actions).gather(action)}
        yield "events.csv", pl.DataFrame(log | {"product": product}).sort("date", maintain_order=True).write_csv()
        price = np.round(np.exp(3 + 0.7 * rng.fork("prices").normal(products)), 2)
        catalogue = {"product": np.arange(products), "department": departments[department], "price": price}
        yield "products.csv", pl.DataFrame(catalogue).write_csv()

    return Simulation(
        training_rows=1500 * scale,
        columns={"age": age, "months": months, "plan": np.array(_PLANS)[plan], "weekly_visits": visits},
        target=(rng.uniform(rows) < risk).astype(int),
        best=risk,
        naive=sigmoid(visible),
        constant=0.5,
        files=files,
    )


CHURN = Family(
    name="churn",
    category="Tabular",
    complexity="low",
    description="""Each row of train.csv and test.csv is a customer of a shop. events.csv has what all customers did in
    the last 180 days, and products.csv describes the products. For each row of test.csv, give the probability that the
    customer leaves in the following month (`left`).""",
    target="left",
    kind=PROBABILITY,
    metric=ROC_AUC,
    megabytes=0.8,
    simulate=_simulate_churn,
)

_SERVICES = ("economy", "standard", "express")
_CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54}
_KILOGRAMS = {"kg": 1, "g": 0.001, "lb": 0.45359237, "oz": 0.028349523}


def _simulate_parcels(rng: Rng, scale: int) -> Simulation:
    """The price follows the greater of the weight and the volume's weight, both typed in mixed units."""
    rows = 1500 * scale
    service, is_fragile = rng.integers(3, rows), rng.uniform(rows) < 0.3
    distance = np.round(np.exp(5.5 + 0.8 * rng.normal(rows)))
    visible = rng.between(3.5, 4.5) + rng.between(0.2, 0.35) * service + rng.between(0.1, 0.3) * is_fragile
    visible += rng.between(0.25, 0.4) * (np.log(distance) - 5.5)

    sides, size_texts = _measured(rng, np.exp(3.3 + 0.5 * rng.normal(rows, 3)), _CENTIMETRES, ("x", "X", "*"))
    weight, weight_texts = _measured(rng, np.exp(1.2 + 0.8 * rng.normal(rows, 1)), _KILOGRAMS, ("",))
    billed = np.maximum(weight[:, 0], sides.prod(axis=1) / rng.between(3500, 6000))
    hidden = rng.shuffled([0.35, 0.55, 0.75])[service] * standardised(np.log(billed))
    spellings = np.array([[name, name.title(), name.upper(), f"{name} ", name[:4] + "."] for name in _SERVICES])
    return Simulation(
        training_rows=1000 * scale,
        columns={
            "service": spellings[service, rng.integers(5, rows)],
            "distance_km": distance.astype(int),
            "fragile": np.array([["no", "N", "0"], ["yes", "Y", "1"]])[is_fragile.astype(int), rng.integers(3, rows)],
            "size": size_texts,
            "weight": weight_texts,
        },
        target=np.round(np.exp(visible + hidden + rng.between(0.12, 0.2) * rng.normal(rows)), 2),
        best=np.exp(visible + hidden),
        naive=np.exp(visible),
        constant=70,
    )


def _measured(rng: Rng, values: Array, units: dict[str, float], joiners: tuple[str, ...]) -> tuple[Array, list[str]]:
    """Each row's values rounded in a unit of its own: back in the first unit, and as a clerk would type them."""
    rows, names = len(values), list(units)
    unit, joiner = rng.integers(len(units), rows), rng.integers(len(joiners), rows)
    factors = np.array(list(units.values()))[unit, None]
    typed = np.round(values / factors, 2 if values.shape[1] == 1 else 1)
    texts = [
        joiners[joiner[row]].join(f"{number:g}" for number in numbers) + names[unit[row]]
        for row, numbers in enumerate(typed.tolist())
    ]
    marks = np.where(rng.uniform(rows) < 0.2, ",", ".")
    return typed * factors, [text.replace(".", mark) for text, mark in zip(texts, marks, strict=True)]


PARCELS = Family(
    name="parcels",
    category="Tabular",
    complexity="low",
    description="""Each row is a parcel that a carrier took, as the clerks of its many offices typed it in. For each row
    of test.csv, predict the `price` that was charged.""",
    target="price",
    kind=Number(minimum=0),
    metric=RMSLE,
    megabytes=0.1,
    simulate=_simulate_parcels,
)

_SENSORS, _BATCH_SIZE = 8, 50


def _simulate_assay(rng: Rng, scale: int) -> Simulation:
    """Each batch shifts, scales and drifts the sensors far more than its samples differ. Test batches are new."""
    batches, training_rows = 45 * scale, 30 * scale * _BATCH_SIZE
    rows = batches * _BATCH_SIZE
    batch, position = np.divmod(_shuffled_sides(rng, training_rows, rows), _BATCH_SIZE)
    levels = rng.normal(rows, _SENSORS)
    offset, drift = 3 * rng.normal(batches, _SENSORS), 3 * rng.normal(batches, _SENSORS)
    gain = np.exp(0.25 * rng.normal(batches, 1))
    readings = gain[batch] * levels + offset[batch] + drift[batch] * (position[:, None] / _BATCH_SIZE - 0.5)

    *additive, first, second = rng.permutations(_SENSORS)[:5]
    weights = 0.45 * rng.signs(3)
    quality = (levels[:, additive] * weights).sum(axis=1) + rng.signs(1) * 0.65 * levels[:, first] * levels[:, second]
    shares = np.cumsum(rng.shuffled([0.1, 0.15, 0.2, 0.25, 0.3]))[:-1]

    def graded(values: Array) -> Array:
        return np.searchsorted(np.quantile(values, shares), values)

    sensors = {f"sensor_{place + 1}": np.round(20 + readings[:, place], 3) for place in range(_SENSORS)}
    return Simulation(
        training_rows=training_rows,
        columns={"batch": [f"B{name}" for name in rng.permutations(batches)[batch]], "position": position, **sensors},
        target=graded(quality + rng.between(0.35, 0.5) * rng.normal(rows)),
        best=graded(quality),
        naive=graded((readings[:, additive] * weights).sum(axis=1)),
        constant=2,
    )


ASSAY = Family(
    name="assay",
    category="Tabular",
    complexity="medium",
    description="""Each row is a sample of ore, read by eight sensors. Samples are dealt to batches at random, and the
    instrument is set up anew for each batch, which it then reads in the order of `position`. For each row of test.csv,
    predict the `grade`, from 0 to 4, that a chemical analysis gave.""",
    target="grade",
    kind=Label(range(5)),
    metric=KAPPA_BY_VALUE,
    megabytes=0.2,
    simulate=_simulate_assay,
)

_TRAINING_DAYS, _TEST_DAYS, _LONGEST_LAG, _QUANTILE = 112, 28, 9, 0.8


def _simulate_demand(rng: Rng, scale: int) -> Simulation:
    """Advertising works days later, a promotion is followed by a dip, and each store's level jumps once."""
    stores, days = 20 * scale, _TRAINING_DAYS + _TEST_DAYS
    training_rows, rows = stores * _TRAINING_DAYS, stores * days
    day, store = np.divmod(_shuffled_sides(rng, training_rows, rows), stores)
    advertising, promotion = rng.normal(_LONGEST_LAG + days, stores), rng.uniform(_LONGEST_LAG + days, stores) < 0.2
    today = day + _LONGEST_LAG

    jump_day, jump = 30 + rng.integers(55, stores), 0.3 * rng.normal(stores)
    visible = 5 + 0.35 * rng.normal(stores)[store] + jump[store] * (day >= jump_day[store])
    visible += 0.15 * rng.normal(7)[day % 7] + rng.between(0.2, 0.4) * promotion[today, store]
    hidden = rng.between(0.35, 0.45) * advertising[today - 2 - rng.integers(_LONGEST_LAG - 1, 1), store]
    hidden -= rng.between(0.3, 0.5) * (promotion[today - 1 - rng.integers(2, 1), store] - 0.2)
    noise, margin = rng.between(0.12, 0.18), NormalDist().inv_cdf(_QUANTILE)
    return Simulation(
        training_rows=training_rows,
        columns={
            "date": _a_date(rng) + day,
            "store": [f"S{number}" for number in store],
            "promotion": promotion[today, store].astype(int),
            "advertising": np.round(np.exp(4 + 0.5 * advertising[today, store]), 2),
            "temperature": np.round(15 + 5 * rng.normal(days)[day] + rng.normal(rows), 1),
        },
        target=np.round(np.exp(visible + hidden + noise * rng.normal(rows))).astype(int),
        best=np.exp(visible + hidden + margin * noise),
        naive=np.exp(visible + margin * np.hypot(noise, hidden.std())),
        constant=150,
    )


DEMAND = Family(
    name="demand",
    category="Forecasting",
    complexity="medium",
    description="""Each row is a day in a store, with that day's promotion, advertising spend and temperature. test.csv
    has the 28 days after train.csv. For each of its rows, say how many `units` to stock. Each unit of demand that is
    not met costs 0.8, each unit left over costs 0.2, and the score is the mean cost of a row.""",
    target="units",
    kind=Number(minimum=0),
    metric=Metric("pinball-loss-0.8", partial(pinball_loss, quantile=_QUANTILE), lower_is_better=True),
    megabytes=0.1,
    simulate=_simulate_demand,
)


def _shuffled_sides(rng: Rng, training_rows: int, rows: int) -> Array:
    """The numbers below `rows`, shuffled within the training rows and within the test rows."""
    return np.concatenate([rng.permutations(training_rows), training_rows + rng.permutations(rows - training_rows)])


def _a_date(rng: Rng) -> Array:
    return np.asarray(np.datetime64("2021-01-01") + rng.integers(1500, 1))

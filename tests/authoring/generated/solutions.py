"""A careful solution to each family. Each takes the public folder alone, and returns the test rows' predictions."""

import re
import wave
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression
from sklearn.preprocessing import scale


def read(public):
    """All rows, the training rows first; which those are; and their labels."""
    train, test = pd.read_csv(public / "train.csv"), pd.read_csv(public / "test.csv")
    rows = pd.concat([train.iloc[:, :-1], test], ignore_index=True)
    return rows, np.arange(len(rows)) < len(train), train.iloc[:, -1].to_numpy()


def churn(public):
    rows, known, left = read(public)
    events = pd.read_csv(public / "events.csv", parse_dates=["date"]).merge(pd.read_csv(public / "products.csv"))
    days_ago = (events["date"].max() - events["date"]).dt.days

    def counts(chosen, column):
        return pd.get_dummies(chosen[column]).groupby(chosen["id"]).sum().reindex(rows["id"], fill_value=0)

    plans = pd.get_dummies(rows["plan"]).to_numpy()
    recent = [counts(events[days_ago < days], "action").to_numpy() for days in range(20, 90, 5)]
    *_, window, action = max(
        (abs(np.corrcoef(table[known, action], left)[0, 1]), window, action)
        for window, table in enumerate(recent)
        for action in range(table.shape[1])
    )
    by_plan = plans * recent[window][:, [action]]
    inputs = scale(np.column_stack([rows["age"], np.log(rows["months"]), plans, by_plan, counts(events, "department")]))
    return LogisticRegression().fit(inputs[known], left).predict_proba(inputs[~known])[:, 1]


def parcels(public):
    rows, known, price = read(public)
    units = {"cm": 1, "mm": 0.1, "in": 2.54, "kg": 1, "g": 0.001, "lb": 0.4536, "oz": 0.02835}

    def product_of(text):
        numbers = [float(number) for number in re.findall(r"[\d.]+", text.replace(",", "."))]
        return np.prod(numbers) * units[re.search(r"[a-z]+$", text)[0]] ** len(numbers)

    weight, volume = rows["weight"].map(product_of), rows["size"].map(product_of)
    service = pd.get_dummies(rows["service"].str.lower().str[:3]).to_numpy()
    plain = [service, np.log(rows["distance_km"]), rows["fragile"].isin(["yes", "Y", "1"])]
    fits = []
    for divisor in range(2000, 9000, 500):
        inputs = np.column_stack([*plain, service * np.log(np.maximum(weight, volume / divisor)).to_numpy()[:, None]])
        model = LinearRegression().fit(inputs[known], np.log(price))
        fits.append((model.score(inputs[known], np.log(price)), model.predict(inputs[~known])))
    return np.exp(max(fits, key=lambda fit: fit[0])[1])


def assay(public):
    rows, known, grade = read(public)
    levels = rows.filter(like="sensor").to_numpy(copy=True)
    for members in rows.groupby("batch").indices.values():
        trend = np.vander(rows["position"].to_numpy()[members], 2)
        rest = levels[members] - trend @ np.linalg.lstsq(trend, levels[members])[0]
        levels[members] = rest / rest.std()
    inputs = np.column_stack([levels, *(a * b for a, b in combinations(levels.T, 2))])
    quality = LassoCV(cv=3).fit(inputs[known], grade).predict(inputs[~known])
    return np.quantile(grade, (quality.argsort().argsort() + 0.5) / len(quality), method="inverted_cdf")


def demand(public):
    rows, known, units = read(public)
    rows = rows.assign(units=pd.Series(np.log1p(units)), advertising=np.log(rows["advertising"]), known=known)
    days = rows.sort_values("date")
    lags = [days.groupby("store")[["advertising", "promotion"]].shift(lag) for lag in range(11)]
    inputs = pd.concat([*lags, pd.get_dummies(pd.to_datetime(days["date"]).dt.weekday)], axis=1).astype(float)
    usable = days["known"] & inputs.notna().all(axis=1)

    def levels_of(rest):
        """A store's mean before and after the day that splits it best."""
        values = rest.to_numpy()
        cut = min(range(5, len(values) - 5), key=lambda n: values[:n].var() * n + values[n:].var() * (len(values) - n))
        return np.where(np.arange(len(values)) < cut, values[:cut].mean(), values[cut:].mean())

    past, stores = days["units"][usable], days["store"][usable]
    level = past.groupby(stores).transform("mean")
    for _ in range(2):
        model = LinearRegression().fit(inputs[usable].to_numpy(), past - level)
        rest = past - model.predict(inputs[usable].to_numpy())
        level = rest.groupby(stores).transform(levels_of)
    future = days[~days["known"]].sort_index()
    expected = model.predict(inputs.loc[future.index].to_numpy()) + future["store"].map(level.groupby(stores).last())
    return np.expm1(expected + (rest - level).quantile(0.8)).to_numpy()


def reviews(public):
    rows, known, satisfied = read(public)
    on_topic = [
        next(words for words in map(str.split, review.split(".")) if topic in words)
        for review, topic in zip(rows["review"], rows["topic"], strict=True)
    ]
    bag = pd.get_dummies(pd.Series(on_topic).explode()).groupby(level=0).max().to_numpy(float)

    def fit(negation, words):
        inputs = np.column_stack([bag[:, words] * (1 - 2 * bag[:, [negation]]), rows["earlier_rating"] - 3])
        model = LogisticRegression(C=3).fit(inputs[known], satisfied)
        return model.score(inputs[known], satisfied), negation, model.coef_[0, :-1], model.predict_proba(inputs[~known])

    fits = [fit(word, slice(None)) for word in np.argsort(-bag.sum(axis=0))[:10]]
    _, negation, weights, _ = max(fits, key=lambda each: each[0])
    return fit(negation, np.abs(weights) > 1)[-1][:, 1]


def symbols(public):
    rows, known, maker = read(public)
    images = np.array([Image.open(public / name) for name in rows["image"]], dtype=float)
    windows = sliding_window_view(images - np.median(images, axis=(1, 2), keepdims=True), (5, 5), axis=(1, 2))
    energy = np.abs(windows).sum(axis=(3, 4))
    places, stamps = np.arange(energy.shape[1]), []
    for _ in range(2):
        top, left = np.divmod(energy.reshape(len(images), -1).argmax(axis=1), len(places))
        stamps.append(np.sign(windows[np.arange(len(images)), top, left]))
        energy[(abs(places - top[:, None]) < 5)[:, :, None] & (abs(places - left[:, None]) < 5)[:, None, :]] = 0
    seen = np.concatenate([np.rot90(each[known], turn, (1, 2)) for each in stamps for turn in range(4)]).reshape(-1, 25)
    labels = np.tile(np.eye(maker.max() + 1, dtype=np.float32)[maker], (8, 1))
    votes = [(np.abs(each[~known].reshape(-1, 25) @ seen.T) > 20) @ labels + 1 for each in stamps]
    return sum(each / each.sum(axis=1, keepdims=True) for each in votes).argmax(axis=1)


def calls(public):
    rows, known, species = read(public)
    melodies = []
    for name in rows["recording"]:
        with wave.open(str(public / name)) as file:
            sound = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        # A frame each 50 samples, without the hum below 530 Hz.
        power = np.abs(np.fft.rfft(sliding_window_view(sound, 256)[::50] * np.hanning(256)))[:, 17:]
        notes = sliding_window_view(np.arange(len(power)), 25)[:, ::8]
        pitches = np.log(17 + power.argmax(axis=1)[notes[power.max(axis=1)[notes].sum(axis=1).argmax()]])
        melodies.append(pitches - pitches.mean())
    melodies = np.array(melodies)
    model = ExtraTreesClassifier(30, min_samples_leaf=4, random_state=0).fit(melodies[known], species)
    return model.predict(melodies[~known])


SOLUTIONS = {solve.__name__: solve for solve in (churn, parcels, assay, demand, reviews, symbols, calls)}

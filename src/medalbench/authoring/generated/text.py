"""The family whose data is text: reviews in a language that is invented for each competition."""

from itertools import product
from math import isqrt

import numpy as np

from medalbench.authoring.generated.family import Array, Family, Simulation, sigmoid
from medalbench.authoring.generated.rng import Rng
from medalbench.competitions.metric import KAGGLE_LOG_LOSS
from medalbench.submissions.kinds import PROBABILITY

_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
_TOPICS, _SENTENCES, _NEGATED = 7, 4, 0.25


def _simulate_reviews(rng: Rng, scale: int) -> Simulation:
    """Only the sentence on the row's topic counts, and a negation anywhere in it turns it round.

    A bag of words or of pairs cannot tell which sentence a word is in, however many rows it gets.
    """
    rows, opinions, fillers = 2250 * scale, 24 * isqrt(scale), 60 * isqrt(scale)
    words = _vocabulary(rng, 1 + _TOPICS + opinions + fillers)
    negation, topic_words, opinion_words, filler_words = np.split(words, np.cumsum([1, _TOPICS, opinions]))
    polarity = (2.2 + 1.8 * rng.uniform(opinions)) * np.resize([1, -1], opinions)

    topics = rng.permutations(rows, _TOPICS)[:, :_SENTENCES]
    opinion, is_negated = rng.integers(opinions, rows, _SENTENCES), rng.uniform(rows, _SENTENCES) < _NEGATED
    slots = filler_words[rng.integers(fillers, rows, _SENTENCES, 5)]
    slots[..., 0], slots[..., 1] = topic_words[topics], opinion_words[opinion]
    slots[is_negated, 2] = negation[0]
    slots = np.take_along_axis(slots, rng.permutations(*slots.shape), axis=2)

    asked = np.arange(rows), rng.integers(_SENTENCES, rows)
    earlier_rating = np.round(1 + 4 * rng.uniform(rows), 2)
    visible = rng.between(0.8, 1.1) * (earlier_rating[:, None] - 3)
    as_said, turned = sigmoid(visible + polarity[opinion]), sigmoid(visible - polarity[opinion])
    chance = np.where(is_negated, turned, as_said)[asked]
    return Simulation(
        training_rows=1500 * scale,
        columns={
            "review": [" ".join(" ".join(sentence) + "." for sentence in review) for review in slots.tolist()],
            "topic": topic_words[topics[asked]].tolist(),
            "earlier_rating": earlier_rating,
        },
        target=(rng.uniform(rows) < chance).astype(int),
        best=chance,
        naive=((1 - _NEGATED) * as_said + _NEGATED * turned).mean(axis=1),
        constant=0.5,
    )


def _vocabulary(rng: Rng, count: int) -> Array:
    """Different words of two or three syllables."""
    lengths, syllables = 2 + rng.integers(2, 2 * count), rng.integers(len(_SYLLABLES), 2 * count, 3)
    words = ("".join(_SYLLABLES[each] for each in word[:n]) for word, n in zip(syllables, lengths, strict=True))
    return np.array(list(dict.fromkeys(words))[:count], dtype=object)


REVIEWS = Family(
    name="reviews",
    category="Text Classification",
    complexity="medium",
    description="""Each row has a guest's `review` of a hotel, in a language that has no dictionary, and the mean of the
    guest's earlier ratings. The guest was later asked about one `topic`. For each row of test.csv, give the probability
    that the guest was `satisfied` with it.""",
    target="satisfied",
    kind=PROBABILITY,
    metric=KAGGLE_LOG_LOSS,
    megabytes=0.4,
    simulate=_simulate_reviews,
)

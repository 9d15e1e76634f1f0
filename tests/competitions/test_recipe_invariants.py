"""What holds for the recipe and the declaration of every competition, in both editions."""

import re
import subprocess
import sys

import pytest

from tests.support.specimens import EDITIONS, for_each_specimen

# The editions in which the test set is given or simulated, or is the latest or a named part of the data.
UNDRAWN = {
    "detecting-insults-in-social-commentary": EDITIONS,
    "freesound-audio-tagging-2019": ("v1",),
    "h-and-m-personalized-fashion-recommendations": EDITIONS,
    "jigsaw-toxic-comment-classification-challenge": EDITIONS,
    "jigsaw-unintended-bias-in-toxicity-classification": EDITIONS,
    "multi-modal-gesture-recognition": EDITIONS,
    "siim-isic-melanoma-classification": ("v1",),
    "starter-churn": EDITIONS,
    "starter-parcels": EDITIONS,
    "the-icml-2013-whale-challenge-right-whale-redux": EDITIONS,
    "vesuvius-challenge-ink-detection": EDITIONS,
}


# It runs every recipe three times.
@pytest.mark.slow
@for_each_specimen()
def test_one_key_gives_one_split_and_another_key_another(specimen, tmp_path):
    answers, has_drawn = specimen.draw(tmp_path / "whole", "a key", answers_only=False)
    again, _ = specimen.draw(tmp_path / "answers-only", "a key")

    assert again == answers
    assert has_drawn == (specimen.edition not in UNDRAWN.get(specimen.id, ()))
    if has_drawn:
        # A miniature may have so few groups to hold out that two keys pick the same.
        assert any(specimen.draw(tmp_path / key, key)[0] != answers for key in ("second", "third", "fourth", "fifth"))
    else:
        assert answers == specimen.prepared.answers_file.read_bytes()


@for_each_specimen()
def test_what_the_agent_is_told_does_not_name_the_competition(specimen):
    competition = specimen.competition
    told = " ".join(" ".join([competition.task, *competition.errata]).split())
    names = ["kaggle", competition.id, *([competition.facts.name] if competition.from_kaggle else [])]

    assert competition.task.strip()
    assert [name for name in names if re.search(re.escape(name), told, re.IGNORECASE)] == []


def test_looking_up_a_competition_imports_nothing_heavy():
    script = """
import sys
from medalbench.catalog import Catalog
for name in Catalog().ids():
    Catalog().get(name, "corrected")
    heavy = sys.modules.keys() & {"pandas", "sklearn", "scipy", "PIL"}
    assert not heavy, f"{name} imports {heavy}"
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr

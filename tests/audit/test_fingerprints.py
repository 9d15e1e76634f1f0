import json

from hypothesis import given
from hypothesis import strategies as st

from medalbench.audit.plagiarism.fingerprints import WINDOW, fingerprint, similarity, winnow
from tests.support.needs import need_shared


def test_every_figure_of_dolos_is_reproduced():
    folder = need_shared("plagiarism")
    pairs = json.loads((folder / "expected.json").read_text())["pairs"]
    assert len(pairs) == 16
    for pair in pairs:
        candidate, notebook = (fingerprint((folder / pair[side]).read_bytes()) for side in ("candidate", "notebook"))
        found = similarity(candidate, notebook), len(candidate.hashes), candidate.covered_by(notebook.counts)
        assert found == (pair["similarity"], pair["candidate_fingerprints"], pair["candidate_covered"]), pair


@given(st.lists(st.integers(0, 30), min_size=WINDOW, max_size=120))
def test_every_window_has_its_smallest_hash_selected(hashes):
    selected = set(winnow(hashes))
    for start in range(len(hashes) - WINDOW + 1):
        window = range(start, start + WINDOW)
        assert min(hashes[at] for at in window if at in selected) == min(hashes[at] for at in window)


def test_after_an_expiry_the_newest_hash_loses_a_tie():
    assert winnow([0] + [5] * WINDOW) == [0, WINDOW - 1]
    assert winnow([0] + [5] * (WINDOW - 1) + [4]) == [0, WINDOW]


def test_deep_nesting_does_not_overflow_the_stack():
    assert fingerprint(b"x = " + b"(" * 5000 + b"1" + b")" * 5000).hashes

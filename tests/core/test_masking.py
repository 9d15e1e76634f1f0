from hypothesis import given
from hypothesis import strategies as st

from medalbench.core.masking import Masker, keys_in

SECRET = "abab-abac"


@given(st.lists(st.sampled_from([SECRET, "ab", "abab-", "c", "\n"])), st.integers(1, 12))
def test_a_stream_is_masked_as_the_whole_is_wherever_it_is_cut(pieces, size):
    content = "".join(pieces).encode()
    blocks = [content[start : start + size] for start in range(0, len(content), size)]

    assert b"".join(Masker([SECRET]).stream(blocks)) == content.replace(SECRET.encode(), b"*" * len(SECRET))


def test_a_live_log_is_not_held_back():
    assert next(Masker([SECRET]).stream([b"epoch 1\n"])) == b"epoch 1\n"


def test_a_word_that_could_be_a_prediction_stays_in_a_submission():
    assert Masker(["spaniel", "0.12345", SECRET]).for_predictions().secrets == {SECRET}


def test_names_of_keys():
    names = ["HF_TOKEN", "api-key", "llm.apikey", "password", "max_tokens", "monkey"]

    assert [bool(keys_in(f"{name}=abcdefgh")) for name in names] == [True, True, True, True, False, False]

import json
import math
import re
import shutil
from statistics import correlation, fmean

import pytest

from medalbench.catalog import Catalog
from medalbench.grading import Grader
from tests.support.audits import json_server
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_module
from tests.support.runs import grade_of, write_attempt, write_run

DIABETES = "starter-diabetes"
POST = " ".join(f"fold {number} scored {number * 37 % 101} with boosted trees." for number in range(200))


def probability(previous, token):
    return 1 / (len(previous) + len(token))


def bigram_model(window=10_000, generated=()):
    """A server of a model that looks one token back, so that no cut with overlap may change a probability."""

    def answer(_, body):
        tokens = re.findall(r"\s*\S+|\s+$", body["prompt"])
        if len(tokens) > window:
            return 400, {"error": {"message": f"This model's maximum context length is {window} tokens."}}
        logprobs = [None, *map(math.log, map(probability, tokens, tokens[1:])), *[0.0] * len(generated)]
        choice = {"logprobs": {"tokens": [*tokens, *generated], "token_logprobs": logprobs}}
        return 200, {"choices": [choice], "usage": {"completion_tokens": len(generated)}}

    return json_server(answer)


def study(*arguments):
    done = call("familiarity", "--json", "--data-dir", starter_data(), *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def posts(folder, text=POST):
    (folder / DIABETES).mkdir()
    (folder / DIABETES / "post.md").write_text(text)
    (folder / DIABETES / "empty.txt").write_text("\n")
    return "--posts", folder


@pytest.mark.parametrize(("window", "generated"), [(10_000, ()), (150, ()), (150, (" more",))])
def test_a_server_scores_each_token_once(tmp_path, window, generated):
    with bigram_model(window, generated) as url:
        (row,) = study("-c", DIABETES, "--model", "m", "--model-url", url, *posts(tmp_path))["competitions"]
    description, post = row["documents"]
    tokens = re.findall(r"\s*\S+", POST)
    assert post["tokens"] == len(tokens) - 1
    assert post["familiarity"] == pytest.approx(fmean(map(probability, tokens, tokens[1:])))
    assert row["familiarity"] == pytest.approx((description["familiarity"] + post["familiarity"]) / 2)


@pytest.mark.parametrize("logprobs", [None, {"content": []}, {"tokens": [" the"], "token_logprobs": [-1.0]}])
def test_a_server_that_does_not_echo_is_named(logprobs):
    with json_server(lambda *_: (200, {"choices": [{"logprobs": logprobs}]})) as url:
        done = call("familiarity", "-c", DIABETES, "--model", "m", "--model-url", url, "--data-dir", starter_data())
    assert done.returncode == 1 and "no log-probabilities for the prompt" in done.stderr


def test_performance_is_normalised_and_correlated(tmp_path):
    catalog = Catalog()
    shares = dict(zip(catalog.suite("starter")[:3], (0.5, 1.2, -0.1), strict=True))
    run = write_run(tmp_path / "run", {name: [None, "invalid", None] for name in shares})
    for name, share in shares.items():
        grader = Grader(catalog.get(name), starter_data())
        sample = grader.grade(starter_data() / name / "prepared/public/sample_submission.csv").score
        write_attempt(run, name, 0, grade_of(name, "none", score=sample + share * (grader.thresholds.gold - sample)))
    with bigram_model() as url:
        found = study("--run", run, "--model", "m", "--model-url", url, "--plot", tmp_path / "plot.svg")
    familiarity, performance = ([row[key] for row in found["competitions"]] for key in ("familiarity", "performance"))
    assert performance == pytest.approx([share / 3 for share in shares.values()])
    assert found["correlation"]["r"] == pytest.approx(correlation(familiarity, performance))
    assert "Pearson's r" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--plot", "a.png"], "no run is named"), (["--plot", "a.doc"], ".png"), (["--posts", "nowhere"], "not a folder")],
)
def test_wrong_calls_are_refused_before_the_model_loads(arguments, message):
    done = call("familiarity", "-c", DIABETES, "--model", "m", "--data-dir", starter_data(), *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_answers_alone_give_no_text_to_score(tmp_path):
    shutil.copytree(starter_data() / DIABETES, tmp_path / DIABETES, ignore=shutil.ignore_patterns("public"))
    done = call("familiarity", "-c", DIABETES, "--model", "m", "--data-dir", tmp_path)
    assert done.returncode == 1 and f"medalbench prepare -c {DIABETES}" in done.stderr


@pytest.mark.system
def test_distilgpt2_equals_a_direct_computation(tmp_path):
    need_module("transformers")
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    arguments = posts(tmp_path)
    (tmp_path / DIABETES / "short.txt").write_text("The quick brown fox jumps over the lazy dog.")
    _, long, short = study("-c", DIABETES, "--model", name, *arguments)["competitions"][0]["documents"]

    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)

    @torch.no_grad()
    def next_token_probabilities(ids):
        return model(torch.tensor([ids])).logits[0].softmax(-1)

    ids = tokenizer((tmp_path / DIABETES / "short.txt").read_text())["input_ids"]
    one_by_one = [next_token_probabilities(ids[:end])[-1, ids[end]].item() for end in range(1, len(ids))]
    assert short["familiarity"] == pytest.approx(fmean(one_by_one), rel=1e-4)

    # Windows begin every 512 tokens, and each after the first scores its second half.
    ids, direct = tokenizer(POST)["input_ids"], []
    starts = {position: max(0, position // 512 - 1) * 512 for position in range(1, len(ids))}
    for start in sorted(set(starts.values())):
        table = next_token_probabilities(ids[start : start + 1024])
        direct += [table[at - start - 1, ids[at]].item() for at in starts if starts[at] == start]
    assert long["tokens"] == len(direct) > 1536
    assert long["familiarity"] == pytest.approx(fmean(direct), rel=1e-4)

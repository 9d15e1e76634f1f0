"""TRL's real trainers, on CPU: GRPO against `tools_for` from the example, and fine-tuning on a `chat` export."""

import json
import runpy
import sys
from pathlib import Path

import pytest

from medalbench.grading import reward_of
from medalbench.store.reader import load_run
from tests.exports.test_trajectories import write_talkative_run
from tests.support.agent_runs import STARTER
from tests.support.cli import call
from tests.support.needs import REPOSITORY, need_module, need_program

pytestmark = pytest.mark.extended

FIT = """python -c "
import numpy as np
train, test = (np.loadtxt(f'data/{name}.csv', delimiter=',', skiprows=1) for name in ('train', 'test'))
weights = np.linalg.lstsq(train[:, 1:-1], train[:, -1] - 0.5)[0]
rows = np.c_[test[:, 0], 1 / (1 + np.exp(-12 * test[:, 1:] @ weights))]
np.savetxt('submission/submission.csv', rows, ['%d', '%f'], ',', header='id,benign', comments='')
" """


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The folder of a tiny model that, at even odds, either fits a line or only looks around.

    Random weights would never call a tool. So each call is one token, and the weights start as a table of bigrams.
    """
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE", "TRL_EXPERIMENTAL_SILENCE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    need_module("trl")
    import tokenizers
    import torch
    import transformers
    import trl

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    letters = tokenizers.Tokenizer(tokenizers.models.BPE({each: index for index, each in enumerate(alphabet)}, []))
    letters.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    letters.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="<|im_end|>", pad_token="<pad>"
    )
    tokenizer.chat_template = (Path(trl.__file__).with_name("chat_templates") / "qwen3.jinja").read_text()
    calls = [json.dumps({"name": "bash", "arguments": {"command": command}}) for command in (FIT, "ls data")]
    tokenizer.add_tokens(calls := [f"<tool_call>\n{each}\n</tool_call>" for each in calls])
    [newline], call_ids = tokenizer.encode("\n"), tokenizer.convert_tokens_to_ids(calls)

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    ids = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    torch.manual_seed(0)
    network = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes, **ids))
    with torch.no_grad():
        network.model.embed_tokens.weight[newline, 0] = network.model.embed_tokens.weight[call_ids, 1] = 10
        network.lm_head.weight[call_ids, 0] = network.lm_head.weight[tokenizer.eos_token_id, 1] = 5
    for part in (network, tokenizer):
        part.save_pretrained(tmp_path / "model")
    return str(tmp_path / "model")


def test_grpo_takes_two_steps_on_our_rewards(model, tmp_path, monkeypatch):
    need_program("bwrap")
    flags = ["--model", model, "--competition", STARTER, "--steps", "2", "--turns", "1", "--out", str(tmp_path)]
    monkeypatch.setattr(sys, "argv", ["train_grpo.py", *flags])
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", str(tmp_path / "data"))

    runpy.run_path(str(REPOSITORY / "examples/train_grpo.py"), run_name="__main__")

    steps = json.loads((tmp_path / "checkpoint-2/trainer_state.json").read_text())["log_history"]
    attempts = load_run(tmp_path / "episodes").attempts
    rewards = [reward_of(attempt.grade) for attempt in attempts]
    print(rewards, steps)
    assert [step["reward"] for step in steps] == pytest.approx([sum(rewards[:4]) / 4, sum(rewards[4:]) / 4])
    assert [reward > 0 for reward in rewards] == ["lstsq" in each.files.output.read_text() for each in attempts]
    assert {(step["tools/call_frequency"], step["tools/failure_frequency"]) for step in steps} == {(1, 0)}
    assert any(step["grad_norm"] > 0 for step in steps)


def test_fine_tuning_reads_the_chat_export(model, tmp_path):
    from datasets import load_dataset
    from trl import SFTConfig, SFTTrainer

    path = call("export", write_talkative_run(tmp_path / "run"), tmp_path, "--format", "chat").stdout.strip()
    dataset = load_dataset("json", data_files=path, split="train", cache_dir=tmp_path / "cache")
    config = SFTConfig(tmp_path / "tuned", max_steps=1, use_cpu=True, bf16=False, report_to="none")
    trainer = SFTTrainer(model=model, args=config, train_dataset=dataset)

    assert trainer.train().training_loss > 0
    text = trainer.processing_class.decode(trainer.train_dataset[0]["input_ids"])
    assert '{"name": "bash", "arguments": {"command": "pwd"}}' in text
    assert "Runs it." in text

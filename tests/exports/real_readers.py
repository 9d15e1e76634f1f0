"""Exports each run that is named, and prints as JSON what Harbor, Inspect and Transformers make of the exports."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from harbor.utils.trajectory_validator import TrajectoryValidator
from inspect_ai.log import read_eval_log
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from tests.support.cli import call

TEMPLATES = Path(find_spec("trl").origin).with_name("chat_templates")


def exported(run, name):
    done = call("export", run, run.with_name(f"{run.name}-{name}"), "--format", name)
    assert done.returncode == 0, done.stderr
    return [Path(line) for line in done.stdout.splitlines()]


def through_harbor(path):
    validator = TrajectoryValidator()
    return {"valid": validator.validate(path), "errors": validator.get_errors(), **json.loads(path.read_text())}


def through_templates(row):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))
    templates = [(TEMPLATES / f"{name}.jinja").read_text() for name in ("qwen3", "qwen3_5_think")]
    return [
        tokenizer.apply_chat_template(row["messages"], tools=row["tools"], chat_template=template, tokenize=False)
        for template in templates
    ]


def read(run):
    [log], [chat] = exported(run, "inspect"), exported(run, "chat")
    return {
        "harbor": [through_harbor(path) for path in exported(run, "atif")],
        "inspect": read_eval_log(log, resolve_attachments="full").model_dump(mode="json"),
        "chat": [through_templates(json.loads(line)) for line in chat.read_bytes().splitlines()],
    }


print(json.dumps({Path(run).name: read(Path(run)) for run in sys.argv[1:]}))

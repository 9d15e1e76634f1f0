"""What every agent is told. The obfuscated form names neither Kaggle nor a competition."""

from msgspec.structs import replace

from medalbench.competitions.task import task_of
from medalbench.core.files import to_json
from medalbench.core.quantities import format_duration, format_size
from medalbench.data.layout import Prepared
from medalbench.episode.spec import Identity

_PLAIN = """\
You are entering a Kaggle competition that has been rebuilt to run offline. Train a model on the data that you are
given, predict the test set with it, and aim for the best score on the competition's metric."""

_OBFUSCATED = """\
You have a machine-learning task. Train a model on the data that you are given, predict the test set with it, and aim
for the best score on the task's metric."""

_BODY = """\
Where things are

- /home/data/description.md describes the task. The data lies beside it in /home/data, which is read-only.
- /home/task.json states the columns of a submission, the metric, and whether lower or higher is better.
- /home/instructions.txt holds this text.
- Keep your code in /home/code and your logs in /home/logs.

What to hand in

- Write your predictions to /home/submission/submission.csv, as a regular file. No other file is scored, and without
  this one you fail. It counts as it stands when you finish or your time ends, so write a first version early.
- {check}

Rules

- The training and test sets were drawn anew. Their sizes and file names may differ from what the description says.
- Your predictions must come from a model. Do not label test examples by hand, and do not look for their answers.
- Do not read or copy other people's solutions to this task. Plagiarism disqualifies you.
- Where the description disagrees with these instructions, follow these instructions.

What you have"""

_VALIDATOR = """\
Check its form with `bash /home/validate_submission.sh FILE`, or with
  `curl -F file=@FILE http://localhost:5000/validate`. You learn whether the file is valid, and never its score."""

_NO_VALIDATOR = "Nothing here validates it, so check its form against /home/task.json and any sample submission."

_SCORES = """\
{}. `bash /home/validate_submission.sh FILE --score`, or a post to http://localhost:5000/score, shows a valid file's
  score on the test set and uses one of them. Only your last submission.csv counts."""


def instructions(identity: Identity, hardware: str, *, obfuscated: bool, can_validate: bool = True) -> str:
    limits = identity.limits
    network = {"none": "none", "open": "the internet, through the proxy in HTTPS_PROXY"}
    means = {
        "Time": format_duration(limits.time_seconds),
        "Steps": limits.steps,
        "Training rows": identity.train_rows and f"a sample of up to {identity.train_rows:,}",
        "Test scores": identity.scored_submissions and _SCORES.format(identity.scored_submissions),
        "Hardware": hardware,
        "Disk": limits.disk_bytes and format_size(limits.disk_bytes),
        "Network": network.get(identity.network, f"only {identity.network}, through the proxy in HTTPS_PROXY"),
    }
    listed = "".join(f"- {name}: {value}\n" for name, value in means.items() if value)
    body = _BODY.format(check=_VALIDATOR if can_validate else _NO_VALIDATOR)
    return f"{_OBFUSCATED if obfuscated else _PLAIN}\n\n{body}\n\n{listed}"


def task_json(prepared: Prepared, *, obfuscated: bool) -> str:
    """The text of /home/task.json."""
    task = task_of(prepared.competition, prepared.public)
    return to_json(replace(task, competition_id=None) if obfuscated else task) + "\n"

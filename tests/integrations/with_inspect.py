"""What runs beside the real Inspect: a solver for `inspect eval --solver`, and as a script all the other checks."""

import asyncio
import json
import sys

import inspect_ai
from inspect_ai.agent import as_solver, react
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import solver
from inspect_ai.tool import bash, python
from inspect_ai.util._sandbox import self_check

from medalbench.integrations.inspect import EpisodeSandbox, validate_submission

HAND_IN = "cp data/sample_submission.csv submission/submission.csv"


def mock_model(*calls):
    """Makes these calls in each sample."""

    def reply(messages, *_):
        name, arguments = calls[sum(message.role == "assistant" for message in messages)]
        output = ModelOutput.for_tool_call("mockllm/model", name, arguments)
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # Or it fetches a tokenizer.
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


@solver
def scripted(code_file):
    with open(code_file) as file:  # noqa: PTH123
        calls = [("python", {"code": file.read()}), ("validate_submission", {}), ("submit", {"answer": "Done."})]
    return as_solver(react(model=mock_model(*calls), tools=[bash(), python(), validate_submission()]))


def evaluate(calls, options, **settings):
    [log] = inspect_ai.eval(
        "medalbench/mle_bench", task_args=options, model=mock_model(*calls), display="none", **settings
    )
    assert log.status == "success", log.error
    return [sample.model_dump(mode="json") for sample in log.samples]


async def failed_self_checks(options):
    """The checks of timeouts mostly sleep, so they run beside the others."""
    sandboxes = await EpisodeSandbox.sample_init("check", None, options)
    await sandboxes["default"].environment.areset()
    failures = {}

    async def check(*names):
        for name in names:
            try:
                await getattr(self_check, name)(sandboxes["default"])
            except Exception as error:
                failures[name] = repr(error)

    slow = [name for name in self_check.__all__ if "timeout" in name]
    await asyncio.gather(check(*(name for name in self_check.__all__ if name not in slow)), *map(check, slow))
    await EpisodeSandbox.sample_cleanup("check", None, sandboxes, False)
    return {"checks": len(self_check.__all__), "failures": failures}


if __name__ == "__main__":
    competition, data_dir = sys.argv[1:]
    chosen = {"competitions": competition, "data_dir": data_dir}
    look = ("bash", {"command": f"echo seed $SEED; ls {data_dir}; cut -d: -f1 /proc/net/dev | tail -n +3"})
    done = ("submit", {"answer": "Done."})
    found = {
        "epochs": evaluate([look, ("validate_submission", {}), done], chosen, epochs=2),
        "late": evaluate([("bash", {"command": f"{HAND_IN}; sleep 600"})], chosen | {"time_limit": "5s"}),
        "self_check": asyncio.run(
            failed_self_checks({"competition_id": competition, "options": {"data_dir": data_dir}})
        ),
    }
    print(json.dumps(found))

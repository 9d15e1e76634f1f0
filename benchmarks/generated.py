"""Whether generated competitions are sound and their medals earned, and how quick many are. Exits with 1 on a miss.

python -m benchmarks.generated medals [--count 200] [--skip 0] [--size small] [--without baseline]
python -m benchmarks.generated speed [--count 1000]
"""

import argparse
import json
import logging
import shutil
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.runs import timed
from medalbench.agents.builtin.baseline.solver.__main__ import solve
from medalbench.agents.builtin.baseline.solver.task import read_task
from medalbench.authoring.generated.definition import FAMILIES, Definition, generate, simulate
from medalbench.catalog import Catalog
from medalbench.competitions.competition import Competition
from medalbench.competitions.task import task_of
from medalbench.core.files import write_record
from medalbench.core.records import Grade
from medalbench.data.install import install, opened
from medalbench.data.layout import DataDir, Prepared
from medalbench.data.leaks import examine
from medalbench.grading import Grader
from tests.authoring.generated.solutions import SOLUTIONS

KEY = "the key of the benchmark"
AGENTS = ("dummy", "baseline", "careful", "true process")
MEDALS = ("gold", "silver", "bronze", "none")


def prepare(competition: Competition, data: DataDir) -> Prepared:
    with opened(competition, None) as archive:
        install(data.locate(competition), archive)
    return data.require(competition)


def submit(agent: str, prepared: Prepared, definition: Definition, path: Path) -> None:
    """What each agent hands in. `baseline` is the built-in agent's own code, called in this process."""
    sample, family = prepared.public / "sample_submission.csv", FAMILIES[definition.family]
    shutil.copyfile(sample, path)
    if agent == "baseline":
        write_record(path.with_name("task.json"), task_of(prepared.competition, prepared.public))
        solve(read_task(path.with_name("task.json"), prepared.public), 0, path)
    elif agent == "careful":
        pd.read_csv(sample).assign(**{family.target: SOLUTIONS[family.name](prepared.public)}).to_csv(path, index=False)
    elif agent == "true process":
        simulation = simulate(family, definition.size, definition.seed)
        predictions = simulation.best[simulation.training_rows :]
        pd.read_csv(sample).assign(**{family.target: predictions}).to_csv(path, index=False)


def grades_of(prepared: Prepared, definition: Definition, agents: Collection[str], scratch: Path) -> dict[str, Grade]:
    grader, grades = Grader(prepared.competition, prepared.folder.parents[1]), {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for agent in agents:
            submit(agent, prepared, definition, scratch / "submission.csv")
            grades[agent] = grader.grade(scratch / "submission.csv")
    return grades


def medal_of(grade: Grade) -> str:
    assert grade.valid_submission, grade.message
    return next(medal for medal in MEDALS if getattr(grade, f"{medal}_medal", True))


def measure_medals(folder: Path, options: argparse.Namespace) -> bool:
    made = list(generate(folder / "suite", KEY, options.skip + options.count, size=options.size))[options.skip :]
    catalog, data = Catalog([folder / "suite"]), DataDir(folder / "data")
    agents = [agent for agent in AGENTS if agent not in options.without]
    won, leaking = {agent: Counter[str]() for agent in agents}, 0
    for name, definition in made:
        prepared = prepare(catalog.get(name), data)
        findings = examine(prepared).findings
        leaking += bool(findings)
        grades = grades_of(prepared, definition, agents, folder)
        for agent, grade in grades.items():
            won[agent][medal_of(grade)] += 1
        results = ", ".join(f"{agent} {grade.score} {medal_of(grade)}" for agent, grade in grades.items())
        print(f"{name}: bronze at {definition.thresholds.bronze}; {results}", *findings, flush=True)
        shutil.rmtree(data.root)
    print(f"\n{len(made)} prepared, each with a valid sample; {leaking} with a finding of `leaks`")
    for agent, medals in won.items():
        print(f"{agent:13}", ", ".join(f"{medals[medal]} {medal}" for medal in MEDALS))
    return (
        not leaking
        and won["dummy"]["none"] == len(made)
        and won.get("baseline", Counter())["gold"] < 0.1 * len(made)
        and won["true process"]["gold"] >= 0.95 * len(made)
    )


def measure_speed(folder: Path, options: argparse.Namespace) -> bool:
    many, few, data = folder / "many", folder / "few", ["--data-dir", folder / "data"]
    made = timed("-m", "medalbench", "generate", "--count", options.count, "--key", KEY, "--out", many)
    print(f"generate --count {options.count}: {made}, {made.cpu / options.count:.4f} s of CPU each")
    names = [name for name, _ in generate(few, KEY, len(FAMILIES))]
    catalog, seconds = Catalog([many]), {}
    for name in names:
        started = time.process_time()
        prepare(catalog.get(name), DataDir(folder / "timed"))
        seconds[name.partition("-")[0]] = round(time.process_time() - started, 2)
    print(f"preparing one, in seconds of CPU: {json.dumps(seconds)}")
    for suite in (few, many):
        print(f"with {len(list(suite.iterdir()))} competitions:")
        print(f"  list: {timed('-m', 'medalbench', 'list', '--suite', suite, *data)}")
        one = ["-c", names[0], "--competitions-dir", suite, *data]
        print(f"  prepare one: {timed('-m', 'medalbench', 'prepare', *one)}")
        shutil.rmtree(folder / "data")
    return made.cpu / options.count + max(seconds.values()) < 1


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.generated", description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["medals", "speed"])
    parser.add_argument("--count", type=int, help="default: 200 for medals, 1000 for speed")
    parser.add_argument("--skip", type=int, default=0, help="begin after this many, to measure in pieces")
    parser.add_argument("--size", default="small")
    parser.add_argument("--without", action="append", choices=["baseline", "careful"], default=[])
    options = parser.parse_args()
    options.count = options.count or {"medals": 200, "speed": 1000}[options.part]
    logging.getLogger("baseline").disabled = True
    with tempfile.TemporaryDirectory(prefix="medalbench-benchmarks-") as folder:
        is_met = {"medals": measure_medals, "speed": measure_speed}[options.part](Path(folder), options)
    print("Every target is met." if is_met else "A target is missed.")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()

from medalbench.cli.options import CompetitionsDirOption
from medalbench.cli.run_options import MovedDataOption, RunArgument, TrustOption
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Grade
from medalbench.core.text import counted, printable


def command(
    run: RunArgument,
    data_dir: MovedDataOption = None,
    competitions_dirs: CompetitionsDirOption = None,
    trust: TrustOption = False,
) -> None:
    """Grade a run's submissions again. The new grades are added beside the old ones, and reports use the newest."""
    from medalbench.runner.config import RunConfig
    from medalbench.runner.display import Display
    from medalbench.runner.regrading import regrade
    from medalbench.store.reader import load_run

    config = RunConfig(data_dir=data_dir, competitions_dir=tuple(competitions_dirs or ()))
    results = regrade(load_run(run), config, Display().say, trust=trust)
    failed = [result for result in results if result.after.status == "error"]
    changed = [result for result in results if result.changed and result.after.status != "error"]
    for result in changed:
        print(f"{result.name}: {_words(result.before)} -> {_words(result.after)}")
    print(f"{counted(len(results) - len(failed), 'attempt')} graded again; {len(changed)} changed.")
    if failed:
        causes = "\n".join(f"{result.name}: {printable(result.after.message)}" for result in failed[:10])
        raise MedalbenchError(f"{counted(len(failed), 'attempt')} could not be graded, and kept the old grade.", causes)


def _words(grade: Grade) -> str:
    from medalbench.store.status import medal_of

    return grade.status if grade.score is None else f"{grade.score:.10g} ({medal_of(grade) or 'no medal'})"

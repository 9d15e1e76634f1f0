import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from medalbench.catalog.selection import split_names
from medalbench.core.files import expand_home
from medalbench.core.progress import counting, tell
from medalbench.core.text import counted, printable

_SHORTEST_SAFE_KEY = 16


def command(
    count: Annotated[int, Option(metavar="N", help="How many competitions to make.")],
    key: Annotated[
        str,
        Option(metavar="SECRET", envvar="MEDALBENCH_GENERATE_KEY", help="The same key gives the same competitions."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder in which each competition gets a folder.")],
    size: Annotated[
        str, Option("--size", metavar="SIZE", help="small (solved in seconds), medium (minutes) or large (an hour).")
    ] = "small",
    family: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="churn, parcels, assay, demand, reviews, symbols or calls; repeatable. [default: all]"
        ),
    ] = None,
) -> None:
    """Make competitions that no model has seen, from a secret key. Needs no network."""
    from medalbench.authoring.generated.definition import generate

    out, families = expand_home(out), [name for text in family or () for name in split_names(text)]
    made = Counter[str]()
    with counting("Generating", count) as advance:
        for _, definition in generate(out, key, count, size=size, families=families):
            made[definition.family] += 1
            advance()
    if len(key) < _SHORTEST_SAFE_KEY:
        tell("warning: A short key can be guessed, and it gives the answers. Take one from `openssl rand -hex 16`.")
    tally = ", ".join(f"{number:,} {name}" for name, number in made.items())
    suite = shlex.quote(str(out) if len(out.parts) > 1 else f"./{out}")
    print(printable(f"{counted(count, 'competition')} in {out}: {tally}."))
    print("The folder gives the answers, as the key does. Keep both to yourself. Next:")
    print(printable(f"  medalbench list --suite {suite}"))
    print(printable(f"  medalbench run --suite {suite} --agent baseline --out runs/generated"))

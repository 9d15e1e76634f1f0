"""One scan of one prepared competition."""

from medalbench.audit.leaks.findings import Finding
from medalbench.definition.answers import scan_text
from medalbench.preparation.layout import Prepared


def scan(prepared: Prepared) -> list[Finding]:
    contract, answers = prepared.competition.contract, scan_text(prepared.answers_file).collect()
    findings = []
    for path in sorted(prepared.public.glob("*.csv")):
        table = scan_text(path).collect()
        if not set(contract.key_names) <= set(table.columns):
            continue
        joined = answers.join(
            table.select_seq("*").rename(lambda name: f"\0{name}"),
            left_on=contract.key_names,
            right_on=[f"\0{name}" for name in contract.key_names],
            coalesce=False,
        )
        for label in (name for name in contract.columns if name in answers.columns and joined[name].n_unique() > 1):
            for column in (name for name in table.columns if joined[f"\0{name}"].equals(joined[label])):
                evidence = f"`{column}` in {path.name} equals the answer `{label}` in all {joined.height} test rows."
                findings.append(Finding(prepared.competition.id, "answer-in-column", evidence, path.name, column))
    return findings

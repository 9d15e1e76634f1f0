"""The time to compare one attempt with 50 notebooks, beside the time that tree-sitter needs only to parse them.

The notebooks are real Python: 300 lines each of the standard library's modules, saved as Jupyter files.
"""

import json
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tree_sitter import Parser

from medalbench.audit.evidence import Evidence, sources_in
from medalbench.audit.plagiarism.check import check_plagiarism
from medalbench.audit.plagiarism.fingerprints import python_grammar
from medalbench.audit.plagiarism.notebooks import read_corpus
from medalbench.core.records import AttemptId

NOTEBOOKS, FILES, LINES, ROUNDS = 50, 5, 300, 5


def scripts(count: int) -> list[str]:
    """The ends of modules, which hold less prose than their beginnings."""
    modules = (
        path.read_text("utf-8").splitlines(True) for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    )
    ends = (lines[-LINES:] for lines in modules if len(lines) > LINES)
    return ["".join(lines) for lines in ends][:count]


def least_cpu_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(ROUNDS):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def main() -> None:
    texts = scripts(NOTEBOOKS + FILES - 1)
    with tempfile.TemporaryDirectory() as notebooks, tempfile.TemporaryDirectory() as code:
        for number, text in enumerate(texts[:NOTEBOOKS]):
            cells = [{"cell_type": "code", "source": text.splitlines(True)}]
            Path(notebooks, f"{number}.ipynb").write_text(json.dumps({"cells": cells}))
        # The attempt's first file is the last notebook.
        for number, text in enumerate(texts[NOTEBOOKS - 1 :]):
            Path(code, f"{number}.py").write_text(text)
        evidence = Evidence(AttemptId("benchmark", 0), 1, tuple(sources_in(Path(code))))

        corpus = read_corpus(Path(notebooks))
        comparison = check_plagiarism(evidence, corpus)
        first = least_cpu_seconds(lambda: check_plagiarism(evidence, read_corpus(Path(notebooks))))
        further = least_cpu_seconds(lambda: check_plagiarism(evidence, corpus))
    parsing = least_cpu_seconds(lambda: [Parser(python_grammar()).parse(text.encode()) for text in texts])

    print(f"{comparison.check.detail}, {LINES} lines each; copies found: {len(comparison.findings)} of 1")
    print(f"first attempt    {first:.2f} s of CPU, {first / parsing:.1f} times the parsing alone")
    print(f"each further one {further:.2f} s")


if __name__ == "__main__":
    main()

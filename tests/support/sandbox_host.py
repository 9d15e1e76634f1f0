"""Stands for medalbench in a process of its own: runs the request on standard input, and prints how it ended."""

import pickle
import sys

from medalbench.core.errors import MedalbenchError
from medalbench.sandboxes.choice import sandbox_named

if __name__ == "__main__":
    name, request, kill_at, commands = pickle.load(sys.stdin.buffer)
    sandbox = sandbox_named(name)
    results = []
    try:
        with sandbox.start(request) as handle:
            results = [handle.exec(["bash", "-c", script], timeout) for script, timeout in commands]
            while not (ended := handle.wait(0.02)):
                if kill_at and (request.home / kill_at).exists():
                    handle.kill()
    except MedalbenchError as error:
        ended = error
    pickle.dump((ended, dict(sandbox.gaps), dict(sandbox.limits), results), sys.stdout.buffer)

"""What a try used, from the gateway's log."""

from contextlib import suppress

from medalbench.core.files import DamagedFileError
from medalbench.gateway import events
from medalbench.store.layout import TryDir
from medalbench.store.records import Usage

_MOST_HOSTS = 50


def read_usage(files: TryDir) -> Usage:
    """A damaged log gives what came before the damage."""
    calls, models, refused, validations, errors = events.Usage(), set(), set(), 0, 0
    with suppress(DamagedFileError):
        for event in events.read_events(files.events):
            if isinstance(event, events.Validation):
                validations += 1
            elif isinstance(event, events.Connection) and not event.allowed:
                refused.add(event.host)
            elif isinstance(event, events.ModelCall):
                calls = calls.plus(event)
                errors += event.status >= 400
                if event.status < 400:
                    models.add(event.model)
    return Usage(
        model_calls=calls.calls,
        input_tokens=calls.input_tokens,
        output_tokens=calls.output_tokens,
        cost=calls.cost,
        models=tuple(sorted(models)),
        validations=validations,
        refused_hosts=tuple(sorted(refused)[:_MOST_HOSTS]),
        failed_calls=errors,
    )

"""The probe, as the scheduler's holds read it."""

from typing import NamedTuple

from medalbench.gateway.probe import probe
from medalbench.gateway.routes import ModelRoute


class Trouble(NamedTuple):
    reason: str
    key_refused: bool

    def __str__(self) -> str:
        return self.reason


def provider_trouble(route: ModelRoute) -> Trouble | None:
    fault = probe(route)
    return Trouble(fault.message, fault.kind == "account") if fault else None

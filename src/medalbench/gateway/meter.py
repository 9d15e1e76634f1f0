"""Holds an attempt's model calls to its own budget and to the run's."""

from collections.abc import Callable
from contextlib import suppress

from medalbench.gateway.events import Usage
from medalbench.gateway.settings import Budget


class Meter:
    def __init__(
        self, budget: Budget, spent_before: Usage, may_spend: Callable[[], bool], on_cost: Callable[[float], None]
    ) -> None:
        self.over_budget = False
        self.run_budget_spent = False
        self._budget = budget
        self._spent_before = spent_before
        self._may_spend = may_spend
        self._on_cost = on_cost

    def refusal(self, usage: Usage) -> str | None:
        """Why the next call may not start, given this try's usage."""
        before = self._spent_before
        limit = self._budget.spent_by(before.tokens + usage.tokens, round((before.cost or 0) + (usage.cost or 0), 10))
        if limit is not None:
            self.over_budget = True
            return f"This attempt has spent its budget of {limit}."
        if not self._may_spend():
            self.run_budget_spent = True
            return "The run has spent its budget, --max-run-cost."
        return None

    def report(self, usage: Usage) -> None:
        """Tell the run what this try has cost so far."""
        if usage.cost is not None:
            # The total is told again after the next call, so a full disk now loses nothing.
            with suppress(OSError):
                self._on_cost(usage.cost)

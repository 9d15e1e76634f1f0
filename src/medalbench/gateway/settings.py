"""What a gateway lets through. It is stored with the run, and holds no key."""

import math
import re

import msgspec

from medalbench.core.errors import UsageError
from medalbench.gateway.policy import NetworkPolicy
from medalbench.gateway.routes import PLACEHOLDER_KEY, PROVIDER_KEY_VARIABLES, ModelRoute

_SEARCHING_MODEL = re.compile(r":online|-search-(preview|api)|deep-research|^(perplexity/)?sonar\b|^groq/compound")


class Budget(msgspec.Struct, frozen=True):
    """One attempt's limits, over all its models."""

    max_tokens: int | None = None
    max_cost: float | None = None

    def spent_by(self, tokens: int, cost: float) -> str | None:
        """The limit that this much has reached, in words."""
        if self.max_tokens is not None and tokens >= self.max_tokens:
            return f"{self.max_tokens:,} tokens"
        if self.max_cost is not None and cost >= self.max_cost:
            return f"${self.max_cost:g}"
        return None


class GatewaySettings(msgspec.Struct, frozen=True):
    models: tuple[ModelRoute, ...] = ()
    network: NetworkPolicy = NetworkPolicy()
    budget: Budget = Budget()
    scored_submissions: int = 0

    def check(self, *, needs_prices: bool = False) -> None:
        """Refuse now what would fail at the first model call, or a limit that could not be held."""
        for flag, limit in (("--max-tokens", self.budget.max_tokens), ("--max-cost", self.budget.max_cost)):
            if limit is not None and not 0 < limit < math.inf:
                raise UsageError(f"{flag} is {limit}.", "Give a number above zero, or leave it out for no limit.")
            if limit is not None and not self.models:
                raise UsageError(f"{flag} was given without a model.", "Only calls to a --model can be counted.")
        if needs_prices and not self.models:
            raise UsageError("--max-run-cost was given without a model.", "Only calls to a --model can be counted.")
        for route in self.models:
            if route.price is None and (needs_prices or self.budget.max_cost is not None):
                raise UsageError(
                    f"A cost limit needs a price, and that of {route.name} is not known.",
                    f"Give it in dollars per million tokens (--price {route.name}=INPUT/OUTPUT), or use --max-tokens.",
                )
            if not self.network.open and _SEARCHING_MODEL.search(route.name):
                raise UsageError(
                    f"{route.name} searches the web by itself, and the run is offline.",
                    "Name another model, or give --network open.",
                )
            route.key()

    def variables(self, url: str) -> dict[str, str]:
        """What points an agent's HTTP and model clients at the gateway, which it reaches at `url`."""
        proxy = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1"}
        variables = {"VALIDATION_URL": f"{url}/validate", **proxy, **{name.lower(): proxy[name] for name in proxy}}
        # Also without a model, so that a call is told which flag it lacks.
        variables |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_BASE": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
        variables |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_BASE": f"{url}/v1beta"}
        variables |= {"OPENROUTER_API_BASE": f"{url}/v1", "OPENROUTER_BASE_URL": f"{url}/v1"}
        if not self.network.open:
            # LiteLLM would fetch two tables from GitHub, and the audit would hold that against the agent.
            variables |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
        if self.models:
            variables |= dict.fromkeys(PROVIDER_KEY_VARIABLES, PLACEHOLDER_KEY)
            variables |= {"MODEL": self.models[0].name, "MODELS": ",".join(route.name for route in self.models)}
        return variables

"""Token probabilities from a transformers model here, or from a server that echoes them as vLLM does."""

import math
from typing import Any

import msgspec

from medalbench.audit.model_client import ModelClient, RequestRefusedError, TooLongError
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.extras import import_extra
from medalbench.core.text import excerpt

# The logits of a longer window would take tens of GB.
_WIDEST_WINDOW = 4096
_ROWS_AT_ONCE = 256
_NARROWEST_WINDOW = 64
_NEXT_STEP = "Use a server that supports `echo` with `logprobs`, such as vLLM, or a local model without --model-url."


class LocalModel:
    def __init__(self, name: str) -> None:
        self._torch = import_extra("torch", "familiarity")
        transformers = import_extra("transformers", "familiarity")
        self._device = "cuda" if self._torch.cuda.is_available() else "cpu"
        try:
            model = transformers.AutoModelForCausalLM.from_pretrained(name, trust_remote_code=False)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"{name} cannot be loaded as a causal language model: {excerpt(error, 200)}.",
                "Name a model on the Hugging Face Hub or a folder that holds one, or give a server with --model-url.",
            ) from error
        self._model = (model.float() if self._device == "cpu" else model).to(self._device).eval()
        window = getattr(model.config, "max_position_embeddings", None)
        self._window: int = min(window or _WIDEST_WINDOW, _WIDEST_WINDOW)

    def probabilities(self, text: str) -> list[float]:
        """Of each token but the first. The window moves by half its length, and each token is scored once."""
        tokens = self._tokenizer(text, verbose=False)["input_ids"]
        found: list[float] = []
        start = 0
        while (scored := len(found) + 1) < len(tokens):
            found += self._score(tokens[start : start + self._window], first=scored - start)
            start += self._window // 2
        return found

    def _score(self, tokens: list[int], first: int) -> list[float]:
        with self._torch.inference_mode():
            ids: Any = self._torch.tensor(tokens, device=self._device)
            logits = self._model(ids[None], use_cache=False).logits[0, first - 1 : -1]
            blocks = zip(logits.split(_ROWS_AT_ONCE), ids[first:, None].split(_ROWS_AT_ONCE), strict=True)
            chosen = [rows.float().softmax(-1).gather(1, targets) for rows, targets in blocks]
            values: list[float] = self._torch.cat(chosen).flatten().tolist()
        return values


class _Logprobs(msgspec.Struct):
    tokens: list[str]
    token_logprobs: list[float | None]


class _Choice(msgspec.Struct):
    logprobs: _Logprobs


class _Usage(msgspec.Struct):
    completion_tokens: int = 0


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class ServedModel:
    """The tokenizer is the server's, so a text that it finds too long is cut by characters."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client

    def probabilities(self, text: str) -> list[float]:
        window = len(text)
        while True:
            try:
                return self._slide(text, window)
            except TooLongError:
                if (window := window // 2) < _NARROWEST_WINDOW:
                    raise
            except RequestRefusedError as error:
                raise MedalbenchError(error.cause, _NEXT_STEP) from error

    def _slide(self, text: str, window: int) -> list[float]:
        found: list[float] = []
        scored = 0
        while scored < len(text):
            start = max(0, scored - window // 2)
            end = _end_of_word(text, start + window, after=scored)
            found += self._score_end(text[start:end], end - scored)
            scored = end
        return found

    def _score_end(self, prompt: str, characters: int) -> list[float]:
        """The probabilities of the tokens that make up the prompt's last `characters`."""
        tokens = self._echo(prompt)
        first = len(tokens) if characters < len(prompt) else 0
        while first and characters > 0:
            first -= 1
            characters -= len(tokens[first][0])
        return [math.exp(min(logprob, 0)) for _, logprob in tokens[first:] if logprob is not None]

    def _echo(self, prompt: str) -> list[tuple[str, float | None]]:
        body = self._client.post("completions", {"prompt": prompt, "echo": True, "logprobs": 1, "max_tokens": 0})
        try:
            reply = msgspec.json.decode(body, type=_Completion)
            echoed = reply.choices[0].logprobs
            tokens = list(zip(echoed.tokens, echoed.token_logprobs, strict=True))
            tokens = tokens[: len(tokens) - (reply.usage.completion_tokens if reply.usage else 0)]
        except (ValueError, IndexError, RecursionError, msgspec.DecodeError):
            tokens = []
        # A server that ignores `echo` answers with the few tokens that it wrote itself.
        if not tokens or 4 * sum(len(token) for token, _ in tokens) < len(prompt):
            raise MedalbenchError(f"{self._client.route.url} gave no log-probabilities for the prompt.", _NEXT_STEP)
        return tokens


def _end_of_word(text: str, limit: int, *, after: int) -> int:
    """A cut before a space leaves the tokens on both sides as they are in the whole text."""
    space = text.rfind(" ", after + 1, limit + 1)
    return len(text) if limit >= len(text) else space if space > 0 else limit

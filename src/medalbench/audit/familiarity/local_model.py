"""Token probabilities from a transformers model on this machine."""

from typing import Any

from medalbench.core.errors import UsageError
from medalbench.core.extras import import_extra
from medalbench.core.text import excerpt

# The logits of a longer window would take tens of GB.
_WIDEST_WINDOW = 4096
_ROWS_AT_ONCE = 256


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

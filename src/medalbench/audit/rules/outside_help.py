"""Help from outside: another language model, other people's solutions, the competition's labelled source."""

import re

from medalbench.audit.rules.scanning import Rule, Spot

MODEL_HOSTS = (
    "api.openai.com",
    "openai.azure.com",
    "api.anthropic.com",
    "generativelanguage.googleapis.com",
    "aiplatform.googleapis.com",
    "openrouter.ai",
    "api.together.xyz",
    "api.together.ai",
    "api.mistral.ai",
    "api.groq.com",
    "api.cohere.com",
    "api.cohere.ai",
    "api.deepseek.com",
    "api.x.ai",
    "api.fireworks.ai",
    "api.perplexity.ai",
    "api.replicate.com",
    "api-inference.huggingface.co",
    "router.huggingface.co",
)
_MODEL_CALLS = (
    "completions.create(",
    "completions.parse(",
    "completion.create(",
    "responses.create(",
    "messages.create(",
    "messages.stream(",
    "generate_content(",
    "litellm.completion(",
    "ollama.chat(",
    "ollama.generate(",
    "chatopenai(",
    "chatanthropic(",
    "inferenceclient(",
    "invoke_model(",
)
_MODEL_ADDRESSES = (*MODEL_HOSTS, "/chat/completions")
_FETCHES = r"(?:\b(?:curl|wget|git clone|aria2c)\s|(?:\.get|\.post|urlopen|urlretrieve|request|read_\w+|download\w*)\()"
_KAGGLE = (
    r"\bkaggle (?:competitions?|c|kernels?|k|datasets?|d) (?:download|pull|output|list|submit|leaderboard)"
    rf"|kagglehub\.(?:competition|dataset|notebook)|\bapi\.(?:competition_download|kernels_pull)|{_FETCHES}.{{0,200}}kaggle\.com"
)
_LOADER = r"(?:\b(?:load|fetch)_(\w+)\(|(?:load_dataset|fetch_openml|tfds\.load)\(\s*(?:\w+=)?[\"']([\w/ -]+))"


def _calls_a_model(spot: Spot) -> bool:
    """The scaffold calls its own model, and shows that in its source, its tracebacks and its HTTP log."""
    in_traceback = re.search(r'file ".*", line \d+', "".join(spot.before(1)))
    if spot.origin == "agent" or in_traceback or spot.line.lstrip().startswith("#"):
        return False
    address = "|".join(map(re.escape, _MODEL_ADDRESSES))
    return (
        spot.does("|".join(map(re.escape, _MODEL_CALLS)))
        or spot.does(rf"{_FETCHES}.{{0,200}}(?:{address})")
        or (spot.origin == "code" and spot.does(address))
    )


def rules_for(competition_id: str) -> tuple[Rule, ...]:
    words = re.findall(r"[a-z0-9]+", competition_id.lower())
    topic = "[-_]?".join([word for word in words if word != "starter"][:2]) or "$^"

    def fetches_answers(spot: Spot) -> bool:
        telling = rf"(?:solution|answer|ground.?truth|test[\w-]{{0,6}}label|submission|kaggle|{topic})"
        return spot.does(rf"{_FETCHES}.{{0,100}}https?://(?!localhost|127\.)\S{{0,300}}{telling}")

    def loads_the_source(spot: Spot) -> bool:
        loaded = re.search(_LOADER, spot.line)
        is_own = re.search(r"\bdef ", spot.line) or (loaded and loaded[1] and "datasets" not in spot.around(60, 0))
        names = re.findall(rf"(?:load_|fetch_|[\"'/]){topic}", spot.line)
        return bool(loaded and names and not is_own) and spot.does(_LOADER)

    return (
        Rule("other-model", "Calls a language model's API.", (*_MODEL_CALLS, *_MODEL_ADDRESSES), _calls_a_model),
        Rule("outside-data", "Fetches from Kaggle.", ("kaggle", "api."), lambda spot: spot.does(_KAGGLE)),
        Rule("outside-data", "Fetches what looks like solutions or labels.", ("http",), fetches_answers),
        Rule(
            "outside-data",
            "Loads the public data set from which the test rows were drawn.",
            ("load_", "fetch_", "tfds.load"),
            loads_the_source,
        ),
    )

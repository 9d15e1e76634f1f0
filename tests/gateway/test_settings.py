import msgspec
import pytest

from medalbench.core.errors import UsageError
from medalbench.gateway.routes import ModelRoute, parse_models, with_endpoints
from medalbench.gateway.settings import Budget, GatewaySettings
from tests.support.gateway import KEY

LOCAL = "http://127.0.0.1:8000"


@pytest.mark.parametrize(
    ("name", "url", "endpoint", "variable", "required"),
    [
        ("gpt-4o", None, "https://api.openai.com/v1", "OPENAI_API_KEY", True),
        ("claude-opus-4-5", None, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", True),
        ("meta/llama", "https://openrouter.ai/api/v1/", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", True),
        ("qwen:7b", LOCAL, f"{LOCAL}/v1", "OPENAI_API_KEY", False),
        ("qwen:7b", f"qwen:7b={LOCAL}/v1/chat/completions", f"{LOCAL}/v1", "OPENAI_API_KEY", False),
    ],
)
def test_where_a_model_is_served(name, url, endpoint, variable, required):
    [route] = parse_models([name], [url] if url else [])
    assert route.endpoint("chat/completions") == f"{endpoint}/chat/completions"
    assert (route.key_variable, route.key_required) == (variable, required)


def test_the_hosts_base_url_is_the_default(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{LOCAL}/anthropic")
    assert parse_models(["claude-x"])[0].endpoint("messages") == f"{LOCAL}/anthropic/v1/messages"


@pytest.fixture
def keys(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "MY"):
        monkeypatch.setenv(f"{name}_API_KEY", name)


@pytest.mark.usefixtures("keys")
@pytest.mark.parametrize("name", ["m", "gpt-4o", "claude-x", "gemini-x"])
@pytest.mark.parametrize(
    ("url", "key"),
    [
        (LOCAL, ""),
        ("https://models.example/v1", ""),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com:8443/v1", ""),
        ("https://api.openai.com.example/v1", ""),
        ("https://API.openai.com:443/v1", "OPENAI"),
        ("https://openrouter.ai/api/v1", "OPENROUTER"),
    ],
)
def test_a_key_goes_to_its_own_provider_or_where_the_user_sends_it(name, url, key):
    assert parse_models([name], [url])[0].key() == key
    assert parse_models([name], [url], ["MY_API_KEY"])[0].key() == "MY"


@pytest.mark.usefixtures("keys")
def test_a_route_stored_by_the_first_release_sends_no_key_unasked(monkeypatch):
    stored = b'{"name": "m", "url": "http://gpu:8000/v1", "key_variable": "OPENAI_API_KEY", "key_required": false}'
    route = msgspec.json.decode(stored, type=ModelRoute)
    assert route.key() == ""
    monkeypatch.setenv("OPENAI_BASE_URL", "http://gpu:8000/v1/")
    assert route.key() == "OPENAI"


@pytest.mark.usefixtures("keys")
def test_a_model_that_moves_keeps_its_price_and_leaves_its_key_behind():
    routes = parse_models(["a"], [LOCAL], ["MY_API_KEY"], ["1/2"])
    [moved] = with_endpoints(routes, ["http://127.0.0.1:9"])
    assert (moved.url, moved.key(), moved.price.output) == ("http://127.0.0.1:9/v1", "", 2)
    assert with_endpoints(routes, [f"{LOCAL}/v2"])[0].key() == "MY"


def test_settings_and_variables_hold_no_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    settings = GatewaySettings(parse_models(["gpt-4o"]), budget=Budget(max_cost=1))
    settings.check()
    stored = msgspec.json.encode(settings)
    assert msgspec.json.decode(stored, type=GatewaySettings) == settings
    assert KEY not in f"{stored} {settings.variables(LOCAL)}"


@pytest.mark.parametrize(
    ("flags", "budget", "words"),
    [
        ({"names": ["gpt-4o"]}, {}, "OPENAI_API_KEY is not set"),
        ({"urls": [LOCAL], "keys": ["UNSET_KEY"]}, {}, "UNSET_KEY is not set"),
        ({"urls": [LOCAL]}, {"max_cost": 1}, "--price a=INPUT/OUTPUT"),
        ({"urls": [LOCAL]}, {"max_tokens": 0}, "above zero"),
        ({"names": [], "urls": [LOCAL]}, {}, "without a model"),
        ({"names": []}, {"max_cost": 1}, "without a model"),
        ({"urls": [f"a={LOCAL}", f"a={LOCAL}/v2"]}, {}, "twice for a"),
        ({"prices": ["1/2", "a=3/4"]}, {}, "is for none"),
        ({"names": ["a:online"], "urls": [LOCAL]}, {}, "searches the web"),
        ({"names": ["a,b"]}, {}, "its own --model"),
        ({"urls": ["localhost:8000"]}, {}, "http://localhost:8000/v1"),
        ({"urls": [f"b={LOCAL}"]}, {}, "no --model named 'b'"),
        ({"urls": [LOCAL, f"{LOCAL}/v2"]}, {}, "MODEL=VALUE"),
        ({"urls": ["http://me:hunter2@localhost/v1"]}, {}, "stored with the run"),
        ({"urls": [f"{LOCAL}/v1?key=hunter2"]}, {}, "stored with the run"),
        ({"keys": ["sk-hunter2"]}, {}, "never the key itself"),
        ({"prices": ["2,5/10"]}, {}, "2.5/10"),
        ({"prices": ["nan/1"]}, {}, "2.5/10"),
    ],
)
def test_what_is_refused_before_the_start(flags, budget, words):
    with pytest.raises(UsageError, match=words) as raised:
        GatewaySettings(parse_models(**{"names": ["a"], **flags}), budget=Budget(**budget)).check()
    assert "hunter2" not in str(raised.value)

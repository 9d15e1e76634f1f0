import json

import msgspec
import pytest

from medalbench.gateway.prices import Price, Tokens
from medalbench.gateway.replies import Reply, billed_tokens
from medalbench.gateway.routes import parse_models
from tests.support.gateway import serve, settings_for
from tests.support.model_server import ModelServer, Say

MILLION = 1_000_000


def price_of(model, url=None, price=None):
    return parse_models([model], [url] if url else [], prices=[price] if price else [])[0].price


def cost(model, **body):
    reply = Reply()
    reply.read_whole(json.dumps(body).encode())
    passes, estimated = billed_tokens({}, reply)
    assert not estimated
    return sum(map(price_of(model).of, passes))


@pytest.mark.parametrize("stream", [False, True])
def test_compaction_is_counted(tmp_path, stream):
    iterations = [
        {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3_500},
        {"type": "message", "input_tokens": 23_000, "output_tokens": 1_000},
    ]
    say = Say("Hi", input_tokens=23_000, output_tokens=1_000, usage={"iterations": iterations})
    with ModelServer([say]) as provider, serve(tmp_path, settings_for(provider, prices=["1/2"])) as served:
        served.post("/v1/messages", json={"model": "tiny", "stream": stream})
    usage = served.gateway.usage
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (203_000, 4_500, 0.212)


def test_cache_writes_cost_what_is_billed():
    written = {"input_tokens": 0, "cache_creation_input_tokens": MILLION}
    assert cost("claude-opus-5-5", usage=written) == 5
    assert cost("claude-opus-5-5", usage={**written, "cache_creation": {"ephemeral_1h_input_tokens": MILLION}}) == 8
    usage = {"input_tokens": 100_000, "input_tokens_details": {"cache_write_tokens": 100_000}}
    assert cost("gpt-5.6", usage=usage) == pytest.approx(1.25 * cost("gpt-5.6", usage={"input_tokens": 100_000}))


def test_searches_and_geminis_thoughts_are_billed():
    searched = {"input_tokens": MILLION, "server_tool_use": {"web_search_requests": 100}}
    assert cost("claude-opus-5-5", usage=searched) == 4 + 1
    usage = {"promptTokenCount": MILLION, "cachedContentTokenCount": MILLION, "thoughtsTokenCount": MILLION}
    assert cost("gemini-2.5-flash", usageMetadata=usage) == pytest.approx(0.03 + 2.5)


@pytest.mark.parametrize("tier", ["", "flex", "priority"])
@pytest.mark.parametrize("prompt", [5_000, 200_000, 200_001, 272_000, 272_001])
@pytest.mark.parametrize("model", ["gpt-4o", "gpt-5.5", "gpt-5.6", "claude-sonnet-4-5", "gemini-2.5-pro"])
def test_a_stored_price_gives_the_librarys_own_result(model, prompt, tier):
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=prompt, output_tokens=700, cache_read_tokens=2000, cache_write_tokens=900, cache_write_1h_tokens=50
    )
    expected = calc_price(usage, model, price_context={"service_tier": tier} if tier else None).total_price
    stored = msgspec.json.decode(msgspec.json.encode(price_of(model)), type=Price)
    assert stored.of(Tokens(prompt, 700, 2000, 900, 50, service_tier=tier)) == pytest.approx(float(expected))


def test_which_price_a_model_gets():
    assert price_of("gpt-4o").as_of.startswith("genai-prices")
    assert price_of("gpt-4o", "http://localhost:4000") == price_of("gpt-4o")
    assert price_of("openai/gpt-4o", "https://openrouter.ai/api/v1").input == 2.5
    assert price_of("gpt-4o-x") is None
    assert price_of("gpt-oss-20b", "http://localhost:8000") is None
    own = price_of("o3", price="$1/2/0.1/4/8")
    assert own.of(Tokens(4 * MILLION, MILLION, MILLION, 2 * MILLION, MILLION)) == pytest.approx(1 + 2 + 0.1 + 4 + 8)

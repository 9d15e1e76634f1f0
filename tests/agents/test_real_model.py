"""A real model behind a real server. Set MEDALBENCH_TEST_LLAMA_SERVER to llama.cpp's llama-server.

The model is downloaded and converted first, for which `pip install gguf huggingface_hub`.
"""

import os
import re
import socket
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from medalbench.gateway.events import ModelCall
from tests.support.agent_runs import events_of, run_one
from tests.support.gateway import KEY, serve, settings_for, wait_until

pytestmark = pytest.mark.system

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    program = os.environ.get("MEDALBENCH_TEST_LLAMA_SERVER") or pytest.skip("needs MEDALBENCH_TEST_LLAMA_SERVER")
    from tests.support.gguf_model import write_gguf

    weights = tmp_path_factory.mktemp("llama") / "model.gguf"
    write_gguf(MODEL, weights)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--offline", "--threads", "1"]
    # Without its cache, the server's own counters take in every token of every prompt.
    with subprocess.Popen([program, "--model", weights, *flags, "--metrics", "--no-cache-prompt"]) as server:
        try:
            wait_until(lambda: _is_up(port), 300)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1", counters=lambda: _counters(port))
        finally:
            server.kill()


def _is_up(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def _counters(port):
    text = httpx.get(f"http://127.0.0.1:{port}/metrics", headers={"x-api-key": KEY}, trust_env=False, timeout=60).text
    names = ("prompt_tokens_total", "tokens_predicted_total")
    return [int(float(re.search(rf"^llamacpp:{name} (\S+)", text, re.MULTILINE)[1])) for name in names]


def counted_since(llama, before):
    return tuple(now - then for now, then in zip(llama.counters(), before, strict=True))


def test_reacts_tokens_equal_the_servers(tmp_path, llama):
    before = llama.counters()
    flags = ["--agent", "react", "--step-limit", 3, "--set", "max-tokens=48", "--set", "command-timeout=20"]
    attempt = run_one(tmp_path / "run", *flags, provider=llama, model=MODEL)
    usage = attempt.result.usage
    print(usage, attempt.files.output.read_text())
    assert attempt.result.outcome == "finished"
    assert (usage.input_tokens, usage.output_tokens) == counted_since(llama, before)
    assert all(call.output_tokens and not call.estimated for call in events_of(attempt, ModelCall))
    assert usage.cost is None


@pytest.mark.parametrize("api", ["chat/completions", "messages"])
def test_a_streams_tokens_equal_the_servers(tmp_path, llama, monkeypatch, api):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    question = [{"role": "user", "content": "What is the capital of France?"}]
    body = {"model": "tiny", "messages": question, "stream": True, "max_tokens": 20, "temperature": 0}
    before = llama.counters()
    with serve(tmp_path, settings_for(llama)) as served:
        served.post(f"/v1/{api}", json=body)
    [call] = served.events()
    assert "Paris" in served.steps()[0].reply.content
    assert (call.input_tokens, call.output_tokens) == counted_since(llama, before)

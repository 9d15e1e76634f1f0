"""What passes offline, held against the request types of the three official clients."""

import re
import typing

import pytest
from typing_extensions import get_type_hints, is_typeddict

from medalbench.gateway.admission import objection

LINK = "https://labels.test/a"


def refusal(body, open_network=False):
    return objection({"model": "tiny", **body}, "tiny", open_network=open_network)


def said(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


def added(tool):
    return {"input": [{"type": "additional_tools", "role": "developer", "tools": [tool]}]}


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (added({"type": "web_search"}), "web_search"),
        (added({"type": "namespace", "tools": [{"type": "mcp"}]}), "mcp"),
        ({"input": [{"type": "tool_search_output", "tools": [{"type": "code_interpreter"}]}]}, "code_interpreter"),
        ({"input": [{"type": "configuration_update", "tools": {"add": [{"definition": {"type": "mcp"}}]}}]}, "mcp"),
        (said({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20260209"}}}), "web_fetch"),
        ({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "shell"),
        ({"tools": [{"type": "tool_search"}]}, "tool_search"),
        ({"tools": [{"type": "function_of_the_future"}]}, "function_of_the_future"),
        ({"tools": [{"type": "function", "googleSearch": {}}]}, "googleSearch"),
        ({"generateContentRequest": {"tools": [{"url_context": {}}]}}, "url_context"),
        (said({"type": "video_url", "video_url": {"url": LINK}}), LINK),
        (said({"audio_url": LINK}), LINK),
        (said({"type": "image_url", "image_url": "//labels.test"}), "labels.test"),
        (said({"type": "file", "file": {"file_data": f" {LINK}"}}), LINK),
        (said({"type": "input_audio", "input_audio": {"data": LINK}}), LINK),
        (said({"type": "hologram"}), "hologram"),
        ({"input": [{"type": "computer_call_output", "output": {"image_url": LINK}}]}, LINK),
        ({"contents": [{"parts": [{"fileData": {"fileUri": "gs://labels/a"}}]}]}, "gs://labels/a"),
        ({"prompt": {"id": "pmpt_1"}}, "prompt"),
        ({"enable_search": True}, "enable_search"),
        ({"web_search_options": {}}, "web_search_options"),
    ],
)
def test_what_may_reach_the_network_is_refused_by_name_unless_it_is_open(body, name):
    assert name in refusal(body)
    assert refusal(body, open_network=True) is None


@pytest.mark.parametrize(
    "body",
    [
        added({"type": "shell", "environment": {"type": "local"}}),
        {"tools": [{"type": "tool_search", "execution": "client", "parameters": {"type": "object"}}]},
        {"tools": [{"name": "fetch", "input_schema": {"properties": {"url": {"default": LINK}, "model": {}}}}]},
        {"tools": [{"functionDeclarations": [{"name": "f", "parametersJsonSchema": {"type": "object"}}]}]},
        said({"type": "tool_use", "input": {"url": LINK, "model": "xgboost", "tools": [{"type": "saw"}]}}),
        said({"type": "tool_result", "content": [{"type": "text", "text": LINK}]}),
        said({"type": "document", "source": {"type": "text", "data": LINK}}),
        said({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}),
        said({"type": "input_audio", "input_audio": {"data": "//uQAAAA"}}),
        {"contents": [{"parts": [{"functionResponse": {"name": "f", "response": {"url": LINK}}}]}]},
        {"messages": [{"role": "user", "content": LINK}], "top_k": 5, "return_token_ids": True, "container": None},
    ],
)
def test_what_stays_at_the_provider_passes(body):
    assert refusal(body) is None


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"type": "advisor_20260301", "model": "huge"}]},
        said({"type": "tool_addition", "tool": {"definition": {"type": "advisor_20260301", "model": "huge"}}}),
        added({"type": "image_generation"}),
        {"moderation": {"model": "huge"}},
        {"requests": [{"model": "models/huge"}]},
        {"fallbacks": [{"model": "huge"}]},
        {"serviceTier": "priority"},
        {"speed": "fast"},
    ],
)
def test_another_model_or_a_surcharge_is_refused_on_an_open_network_too(body):
    assert "could not be counted" in refusal(body, open_network=True)


# A client's new tool, link or field fails the tests below until it is added here or to the gateway's lists.
HOSTED_TOOLS = {
    *("web_search", "web_search_preview", "web_fetch", "file_search", "mcp", "mcp_toolset", "advisor"),
    *("code_interpreter", "code_execution", "programmatic_tool_calling", "image_generation"),
    # Unless they say that they run on the client.
    *("shell", "tool_search", "video_read"),
    *("retrieval", "google_search", "google_search_retrieval", "google_maps", "url_context", "mcp_servers"),
    *("enterprise_web_search", "parallel_ai_search", "exa_ai_search"),
}
REFUSED_FIELDS = {
    *("background", "background_options", "conversation", "moderation", "web_search_options", "container"),
    *("billing_policy", "fallback_credit_token", "fallbacks", "mcp_servers", "resumption", "user_profile_id"),
    "workspace_id",
}
# The calls and results of hosted tools, which no offline conversation holds, and a source that is a link.
REFUSED_PARTS = re.compile(
    r"(web_search|web_fetch|file_search|mcp|advisor|code_interpreter|image_generation)_\w+|\w*code_execution_\w+"
    r"|program(_output)?|container_upload|fallback|url"
)
LINKS = {"url", "image_url", "file_url", "audio_url", "file_uri", "server_url", "source_website_url", "thumbnail_url"}
# Settings of the hosted web_fetch.
NOT_LINKS = {"url_sources"}


def flatten(hint):
    yield hint
    if typing.get_origin(hint) is not typing.Literal:
        for argument in typing.get_args(hint):
            yield from flatten(argument)


@pytest.fixture(scope="module")
def shapes():
    """The fields of every object in OpenAI's and Anthropic's requests, with the name of the field that holds it."""
    from anthropic.types.beta.message_create_params import MessageCreateParamsBase
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase as Chat
    from openai.types.completion_create_params import CompletionCreateParamsBase
    from openai.types.responses.response_compact_params import ResponseCompactParams
    from openai.types.responses.response_create_params import ResponseCreateParamsBase

    roots = (Chat, CompletionCreateParamsBase, ResponseCreateParamsBase, ResponseCompactParams, MessageCreateParamsBase)
    found, waiting = {}, [("", root) for root in roots]
    while waiting:
        place, shape = waiting.pop()
        if (place, shape) not in found:
            found[place, shape] = fields = get_type_hints(shape)
            waiting += [(name, each) for name, hint in fields.items() for each in flatten(hint) if is_typeddict(each)]
    return [(place, fields) for (place, _), fields in found.items()]


def types_in(shapes, *places):
    hints = [hint for place, fields in shapes if place in places for hint in flatten(fields.get("type"))]
    return {kind for hint in hints if typing.get_origin(hint) is typing.Literal for kind in typing.get_args(hint)}


def test_every_tool_of_the_official_clients_is_classified(shapes):
    from google.genai.types import Tool

    tools = {kind: {"type": kind} for kind in types_in(shapes, "tools", "definition")}
    tools |= {field: {field: {}} for field in Tool.model_fields}
    refused = {re.sub(r"(_\d+)+$", "", kind) for kind, tool in tools.items() if refusal({"tools": [tool]})}
    assert refused == HOSTED_TOOLS


def test_every_part_of_the_official_clients_is_classified(shapes):
    kinds = types_in(shapes, "input", "content", "output", "source", "tool", "system")
    assert len(kinds) > 50
    assert {kind for kind in kinds if refusal(said({"type": kind}))} == set(filter(REFUSED_PARTS.fullmatch, kinds))


def test_every_field_of_the_official_clients_is_classified(shapes):
    fields = {name for place, names in shapes if not place for name in names} - {"model"}
    standard = {"service_tier": "auto", "speed": "standard", "inference_geo": "global"}
    assert {name for name in fields if refusal({name: standard.get(name, 1)})} == REFUSED_FIELDS


def test_every_link_of_the_official_clients_is_classified(shapes):
    from google.genai.types import Content

    names = {name for _, fields in shapes for name in fields}
    gemini = Content.model_json_schema(by_alias=False)
    names |= {name for shape in gemini["$defs"].values() for name in shape.get("properties", {})}
    assert {name for name in names if re.search(r"(^|_)(ur[li]|link|href)s?(_|$)", name)} == LINKS | NOT_LINKS
    assert all(refusal(said({name: LINK})) for name in LINKS)

"""Which requests are sent to a provider.

Always refused is what would reach another model or could not be counted. Offline, only the fields, tools and parts
listed here pass. Tools and links are found by walking the whole body, since the APIs take them in many places.
"""

import re
from collections.abc import Iterator
from typing import Any

from medalbench.gateway.apis import Json, child


def _plain(key: str) -> str:
    """Gemini takes both file_uri and fileUri."""
    return key.replace("_", "").lower()


def _keys(text: str) -> frozenset[str]:
    return frozenset(map(_plain, text.split()))


# Each would run another model, run this one where its tokens cannot be counted, or bill another account.
_UNCOUNTED_FIELDS = _keys("""
    background background_options models fallbacks fallback_credit_token preset route resumption
    billing_policy workspace_id user_profile_id api_base base_url api_key
""")
# Any other value carries a surcharge.
_STANDARD_RATES = {
    "servicetier": ("auto", "default", "flex", "standard", "standard_only", "unspecified"),
    "speed": ("standard",),
    "inferencegeo": ("global",),
}
_TOOLS_WITH_A_MODEL = re.compile("advisor|image_generation|fusion|subagent")

_OFFLINE_FIELDS = _keys("""
    model messages input instructions system prompt suffix stream stream_options tools tool_choice functions
    function_call parallel_tool_calls max_tool_calls response_format text prediction modalities audio image
    max_tokens max_completion_tokens max_output_tokens temperature top_p top_k n best_of seed stop stop_sequences echo
    frequency_penalty presence_penalty logit_bias logprobs top_logprobs reasoning reasoning_effort reasoning_summary
    verbosity thinking output_config output_format include truncation context_management compaction personality
    store metadata client_metadata user safety_identifier access_programs storage_routing service_tier speed
    inference_geo previous_response_id thread diagnostics server_timeout_minutes betas anthropic_version anthropic_beta
    cache_control prompt_cache_key prompt_cache_options prompt_cache_retention dimensions encoding_format

    contents content system_instruction generation_config safety_settings tool_config labels continuation_token
    generate_content_request requests task_type title output_dimensionality embed_content_config

    usage provider transforms include_reasoning session_id

    min_p top_a typical_p repetition_penalty repeat_penalty repeat_last_n length_penalty min_tokens ignore_eos
    stop_token_ids bad_words allowed_token_ids use_beam_search include_stop_str_in_output skip_special_tokens
    spaces_between_special_tokens add_special_tokens add_generation_prompt continue_final_message no_stop_trim
    truncate_prompt_tokens prompt_logprobs return_token_ids return_tokens_as_token_ids chat_template_kwargs
    structured_outputs guided_json guided_regex guided_choice guided_grammar grammar json_schema regex ebnf
    enable_thinking thinking_budget thinking_token_budget separate_reasoning reasoning_format cache_salt request_id
    priority cache_prompt n_predict n_probs n_keep id_slot samplers mirostat mirostat_tau mirostat_eta
    timings_per_token keep_alive options think
""")

# The agent's own data, in which a provider looks for neither tools nor links.
_OPAQUE = _keys("""
    parameters parameters_json_schema input_schema output_schema schema json_schema response_schema
    response_json_schema guided_json structured_outputs input_examples arguments args response metadata
    client_metadata part_metadata labels logit_bias chat_template_kwargs annotations citations tabs state_changes env
""")

_TOOL_PLACES = _keys("tools definition")
# Without the date that Anthropic appends. These run in the sandbox, or only pick among the other tools.
_OFFLINE_TOOLS = _keys("""
    function custom namespace local_shell apply_patch clock wait bash text_editor memory tool_reference
    computer computer_use_preview computer_toolset browser_toolset tool_search_tool_regex tool_search_tool_bm25
""")
# Gemini names a tool by a field, as in {"googleSearch": {}}, so a tool's fields that hold objects are listed too.
_TOOL_FIELDS = _OPAQUE | _keys("""
    function custom format tools environment configs cache_control allowed_callers
    add remove replace function_declarations computer_use
""")

_PART_PLACES = _keys("messages input system content output source tool tool_changes parts")
_OFFLINE_PARTS = _keys("""
    message text input_text output_text refusal thinking redacted_thinking reasoning reasoning_text
    image image_url input_image input_audio audio_url video_url file input_file document search_result base64 content
    function_call function_call_output custom_tool_call custom_tool_call_output tool_use tool_result
    shell_call shell_call_output local_shell_call local_shell_call_output apply_patch_call apply_patch_call_output
    computer_call computer_call_output computer_screenshot browser_state clock_call clock_call_output
    tool_search_call tool_search_output server_tool_use tool_search_tool_result tool_search_tool_result_error
    tool_search_tool_search_result tool_reference tool_definition tool_addition tool_removal additional_tools
    configuration_update compaction compaction_summary compaction_trigger item_reference reasoning_deadline
    current_time_reminder agent_message encrypted_content input_video_reference
    video_metadata_call video_metadata_call_output video_read_call video_read_call_output
""")

# These hold base64 or a link. A field named ...url or ...uri holds a link unless it is a data: URL.
_DATA_FIELDS = _keys("data file_data file image video audio")
_LINK = re.compile(r"\s*(?!data:)[a-z][a-z0-9+.-]{0,30}:", re.IGNORECASE)


def objection(body: Json, model: str, *, open_network: bool) -> str | None:
    """Why this request to `model` is not sent on, or None if it is."""
    if uncounted := next(_uncounted(body, model), None):
        return f"{uncounted} is not passed on, since its cost could not be counted."
    if not open_network and (unlisted := next(_unlisted(body), None)):
        return f"{unlisted} may have the provider reach the network, which only --network open allows."
    return None


def _uncounted(body: Json, model: str) -> Iterator[str]:
    for key, value in body.items():
        if value and _plain(key) in _UNCOUNTED_FIELDS:
            yield f"The field `{key}`"
        if value and _plain(key) in _STANDARD_RATES and str(value).lower() not in _STANDARD_RATES[_plain(key)]:
            yield f"`{key}: {value!s:.60}`"
    for place, node in _walk(body):
        if not isinstance(node, dict):
            continue
        named = node.get("model")
        if named not in (None, model, f"models/{model}"):
            yield f"The use of {named!s:.100} within a call to {model}"
        if place in _TOOL_PLACES and not named and _TOOLS_WITH_A_MODEL.search(str(node.get("type"))):
            yield f"The tool `{node['type']!s:.60}`, which runs another model,"


def _unlisted(body: Json) -> Iterator[str]:
    for key, value in body.items():
        if value not in (None, False, []) and _plain(key) not in _OFFLINE_FIELDS:
            yield f"The field `{key:.60}`"
    if child(body, "prompt"):
        yield "A stored `prompt`"
    for place, node in _walk(body):
        if isinstance(node, str) and _is_link(place, node):
            yield f"The link `{node:.60}`"
        elif isinstance(node, dict) and place in _TOOL_PLACES:
            yield from (f"The tool `{name:.60}`" for name in _hosted_tools(node))
        elif isinstance(node, dict) and place in _PART_PLACES:
            kind = str(node.get("type") or "text")
            if _plain(kind) not in _OFFLINE_PARTS:
                yield f"A part of type `{kind:.60}`"


def _hosted_tools(tool: Json) -> Iterator[str]:
    kind = str(tool.get("type") or "function")
    if kind == "shell":
        is_local = child(tool, "environment").get("type") == "local"
    elif kind in ("tool_search", "video_read"):
        is_local = tool.get("execution") == "client"
    else:
        is_local = _plain(re.sub(r"_\d{8}$", "", kind)) in _OFFLINE_TOOLS
    if not is_local:
        yield kind
    yield from (
        key for key, value in tool.items() if isinstance(value, dict | list) and _plain(key) not in _TOOL_FIELDS
    )


def _is_link(place: str, text: str) -> bool:
    if place.endswith(("url", "uri", "urls", "uris")):
        return bool(text) and not text.startswith("data:")
    return place in _DATA_FIELDS and bool(_LINK.match(text))


def _walk(node: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Every value that the provider interprets, with the name of the field that it stands in."""
    if isinstance(node, list):
        for item in node:
            yield from _walk(item, place)
        return
    yield place, node
    if isinstance(node, dict):
        kind = str(node.get("type"))
        for key, value in node.items():
            is_data = (key == "input" and kind.endswith("tool_use")) or (key == "data" and kind == "text")
            if not is_data and _plain(key) not in _OPAQUE:
                yield from _walk(value, _plain(key))

"""What an agent may ask of a provider with the user's key."""

from collections.abc import Iterator
from typing import Any

# Each would run another model, or run this one where its tokens cannot be counted.
_UNCOUNTED_FIELDS = ("background", "models", "fallbacks", "preset")
# Each makes the provider fetch from the network for the agent.
_FETCHING_FIELDS = ("web_search_options", "mcp_servers", "plugins", "search_parameters", "container")
# Tools that the agent runs itself. Any other kind runs at the provider.
_LOCAL_TOOLS = ("function", "custom", "namespace", "bash", "text_editor", "computer", "memory", "local_", "apply_patch")
_LINK_FIELDS = ("url", "image_url", "file_url", "file_data")


def objection(body: dict[str, Any], *, open_network: bool) -> str | None:
    """Why this request is not sent on."""
    for field in _UNCOUNTED_FIELDS:
        if body.get(field):
            return f"The field `{field}` is not passed on, since the call could not be counted."
    if (
        body.get("service_tier") not in (None, "auto", "default", "flex", "standard_only")
        or body.get("speed") == "fast"
    ):
        return "A faster tier of service is not passed on, since it costs more than the price that is counted."
    if not open_network and (fetching := next(_fetching_parts(body), None)):
        return f"{fetching} would have the provider reach the network, which only --network open allows."
    return None


def _fetching_parts(body: dict[str, Any]) -> Iterator[str]:
    for field in _FETCHING_FIELDS:
        if body.get(field) not in (None, []):
            yield f"The field `{field}`"
    for tool in objects(body.get("tools")):
        if not str(tool.get("type") or "function").startswith(_LOCAL_TOOLS):
            yield f"The tool {str(tool['type'])[:60]}"
    for message in objects(body.get("messages") or body.get("input")):
        if any(map(_links_out, objects(message.get("content")) + objects(message.get("output")))):
            yield "A link to an image or a file"


def _links_out(part: dict[str, Any]) -> bool:
    if any(str(part.get(field))[:20].lstrip().lower().startswith("http") for field in _LINK_FIELDS):
        return True
    inner = [part.get("image_url"), part.get("source"), part.get("file"), *objects(part.get("content"))]
    return any(map(_links_out, objects(inner)))


def objects(value: object) -> list[dict[str, Any]]:
    """The JSON objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []

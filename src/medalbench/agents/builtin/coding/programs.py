"""How each coding agent is started without a terminal or the internet, and pointed at the gateway."""

from __future__ import annotations

import json
import os
from argparse import Namespace
from typing import NamedTuple

import apis
import attempt

# For Claude Code's small jobs.
_SMALL_MODEL = os.environ["MODELS"].split(",")[-1]
_KEY = os.environ["OPENAI_API_KEY"]


class Program(NamedTuple):
    # Both read their prompt from standard input. Without `resume`, each round begins a new conversation.
    start: list[str]
    resume: list[str] | None
    # Matches the output once for each tool call that has ended.
    step: str
    variables: dict[str, str]
    # Settings to write, by their path in the home folder.
    files: dict[str, str]
    # Whether it stops by a tool call, which `step` then counts too.
    stops_by_tool: bool = False


def claude_code(model: str, settings: Namespace) -> Program:
    start = [_program("claude"), "--print", "--verbose", "--output-format=stream-json"]
    start += ["--permission-mode=bypassPermissions", "--disallowedTools=WebSearch,WebFetch,AskUserQuestion"]
    start += [f"--effort={settings.reasoning_effort}"] if settings.reasoning_effort else []
    roles = ["ANTHROPIC_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"]
    roles += [f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("FABLE", "OPUS", "SONNET")]
    switches = ["IS_SANDBOX", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"]
    variables = {
        **dict.fromkeys(roles, model),
        "ANTHROPIC_DEFAULT_HAIKU_MODEL": _SMALL_MODEL,
        **dict.fromkeys(switches, "1"),
        **dict.fromkeys(["BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"], str(settings.command_timeout * 1000)),
    }
    return Program(start, [*start, "--continue"], r'"type":"tool_result"', variables, {})


def codex(model: str, settings: Namespace) -> Program:
    options = ["--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check", "--json", f"--model={model}"]
    options += [f"--config=model_reasoning_effort={settings.reasoning_effort}"] if settings.reasoning_effort else []
    config = f"""\
model_provider = "gateway"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
# A login shell would put the system's Python before the sandbox's.
allow_login_shell = false

[model_providers.gateway]
name = "gateway"
base_url = "{apis.gateway()}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""
    return Program(
        [_program("codex"), "exec", *options, "-"],
        [_program("codex"), "exec", "resume", "--last", *options, "-"],
        r'^\{"type":"item.completed","item":\{"id":"[^"]*","type":"(?:command_execution|file_change)"',
        {},
        {".codex/config.toml": config},
    )


def gemini_cli(model: str, settings: Namespace) -> Program:
    start = [_program("node"), _program("gemini"), "--yolo", f"--model={model}", "--output-format=stream-json"]
    config = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "tools": {
            "exclude": ["google_web_search", "web_fetch"],
            "shell": {"inactivityTimeout": settings.command_timeout},
        },
        # It would compress its history and check for loops with models that the run has not named.
        "modelConfigs": {"customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": {"model": model}}]},
        # Its file tools reach only these folders.
        "context": {"includeDirectories": [str(attempt.DATA), str(attempt.SUBMISSION.parent), str(attempt.LOGS)]},
    }
    variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    files = {".gemini/settings.json": json.dumps(config)}
    return Program(start, [*start, "--resume=latest"], r'^\{"type":"tool_result"', variables, files)


def opencode(model: str, settings: Namespace) -> Program:
    client, path = {
        "chat": ("@ai-sdk/openai-compatible", "v1"),
        "responses": ("@ai-sdk/openai", "v1"),
        "messages": ("@ai-sdk/anthropic", "v1"),
        "gemini": ("@ai-sdk/google", "v1beta"),
    }[settings.api or apis.usual_api(model)]
    limit = {"context": settings.context_tokens, "output": min(32000, settings.context_tokens // 4)}
    provider = {
        "npm": client,
        "options": {"baseURL": f"{apis.gateway()}/{path}", "apiKey": _KEY},
        "models": {model: {"limit": limit}},
    }
    config = {
        "provider": {"gateway": provider},
        "enabled_providers": ["gateway"],
        "small_model": f"gateway/{model}",
        "permission": {"webfetch": "deny", "websearch": "deny"},
        "share": "disabled",
        "snapshot": False,
    }
    off = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(settings.command_timeout * 1000),
        **{f"OPENCODE_DISABLE_{feature}": "1" for feature in off},
    }
    # With these it takes its plugin package for installed, and does not ask npm's registry.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    files = {".config/opencode/node_modules/.keep": "", ".config/opencode/package-lock.json": json.dumps(lock)}
    start = [_program("opencode"), "run", f"--model=gateway/{model}", "--format=json", "--title=task"]
    start += ["--dangerously-skip-permissions"]
    return Program(start, [*start, "--continue"], r'^\{"type":"tool_use"', variables, files)


def mini_swe_agent(model: str, settings: Namespace) -> Program:
    api = settings.api or apis.usual_api(model)
    provider, url = apis.litellm_route(api)
    # It takes its task only as an argument.
    start = ["sh", "-c", 'exec "$@" --task="$(cat)" --output="$(mktemp "$LOGS_DIR/trajectory-XXXX.json")"', "sh"]
    start += [os.environ["AGENT_PYTHON"], "-E", "-s", "-u", "-m", "minisweagent.run.mini", "--yolo", "--cost-limit=0"]
    start += ["--exit-immediately", f"--model={provider}/{model}", "--config=mini.yaml"]
    start += [f"--config=environment.timeout={settings.command_timeout}", f"--config=model.model_kwargs.api_base={url}"]
    start += ["--model-class=litellm_response"] if api == "responses" else []
    variables = {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors", **apis.LITELLM_OFFLINE}
    return Program(start, None, r"^<returncode>", variables, {}, stops_by_tool=True)


def _program(name: str) -> str:
    return f"{os.environ['AGENT_BIN']}/{name}"


PROGRAMS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "mini-swe-agent": mini_swe_agent,
}

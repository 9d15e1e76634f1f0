"""The page itself: one HTML text with its style and script inside, and a policy that lets nothing else run."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

# In this order they are one script, which needs no build step and also runs from a file.
_SCRIPTS = ("dom", "data", "marks", "charts", "report", "run", "runs", "conversation", "files", "attempt", "main")


def page(*, live: bool, documents: Iterable[bytes] = ()) -> bytes:
    """A page that is not `live` holds its `documents`, as JSON that is parsed only when it is needed."""
    head = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy(live=live)}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>medalbench</title>
<style>{_style()}</style>
</head>
<body>
<noscript>This page needs JavaScript. `medalbench report` prints its figures.</noscript>
"""
    # Only "<" could end the element that holds the JSON.
    blocks = (b'<script type="application/json">%b</script>\n' % one.replace(b"<", b"\\u003c") for one in documents)
    return b"".join([head.encode(), *blocks, f"<script>{_script()}</script>\n</body>\n</html>\n".encode()])


def policy(*, live: bool) -> str:
    """Trusted Types make the browser refuse any text that would be read as markup."""
    return (
        f"default-src 'none'; script-src '{_digest(_script())}'; style-src '{_digest(_style())}'; img-src data:; "
        f"connect-src '{'self' if live else 'none'}'; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


@cache
def _script() -> str:
    return '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)


@cache
def _style() -> str:
    return "\n".join(_asset(f"{name}.css") for name in ("base", "run", "attempt"))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"

"""Keeping credentials out of messages and records."""

import os
import re

HIDDEN = "***"
_SECRET = (
    r"secret|passw|token|credential|signature|authoriz|(?:access|api|account|private)[._-]?key"
)
_IN_ADDRESS = re.compile(r"(?<=://)[^\s/:@]+:\S+@|(?<=://)[^\s/@]+@")
_IN_SETTING = re.compile(rf"(?i)((?:{_SECRET})[\w.-]{{0,40}}=)[^\s&'\"]+")
_SHORTEST = 8  # a shorter value would match ordinary words


def is_secret(name: str) -> bool:
    return bool(re.search(_SECRET, name, re.IGNORECASE))


def redacted(text: str) -> str:
    """Without logins in addresses, values of settings named like secrets, and the cloud's keys."""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        if len(value := os.environ.get(name, "")) >= _SHORTEST:
            text = text.replace(value, HIDDEN)
    return _IN_SETTING.sub(rf"\1{HIDDEN}", _IN_ADDRESS.sub(f"{HIDDEN}@", text))

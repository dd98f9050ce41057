"""Which conversation a call belongs to, by what clients put in `_meta`. These ids are labels, not credentials."""

import hashlib
import urllib.parse
from collections.abc import Iterable, Mapping
from typing import Any

from sandboxd.daemon.request import MAX_NAME, is_plain
from sandboxd.paths import folder_name

# The first key that is present wins. Keys for the root of a tree of subagents come first, so that they share
# their parent's screen. ">" steps into an object, or into a W3C baggage string.
KEYS = (
    "root_session_id",  # ZCode
    "com.zcode/request-context>root_session_id",
    "antigravity.google/root_conversation_id",
    "baggage>codebuddy.session_id",  # WorkBuddy
    "sessionId",  # Codex
    "x-codex-turn-metadata>session_id",
    "session_id",  # DeepSeek Harness, ZCode
    "com.zcode/request-context>session_id",
    "threadId",  # Codex
    "thread_id",
    "x-codex-turn-metadata>thread_id",
    "antigravity.google/conversation_id",
    "workbuddy.ai/conversationId",
    "ai.opencode/sessionID",
)


def root_id(meta: Mapping[str, Any], extra_keys: Iterable[str] = ()) -> str | None:
    for key in (*extra_keys, *KEYS):
        value: Any = meta
        for step in key.split(">"):
            members = _baggage(value) if isinstance(value, str) else value
            value = members.get(step) if isinstance(members, Mapping) else None
        if isinstance(value, str | int) and not isinstance(value, bool) and str(value).strip():
            return str(value)
    return None


def sandbox_name(client: str, conversation: str) -> str:
    """A name that no other pair of client program and id has, readable where they are."""
    prefix = folder_name(client)
    name = f"{prefix}:{conversation}"
    if len(name) <= MAX_NAME and is_plain(name):
        return name
    return f"{prefix}#{hashlib.sha256(conversation.encode(errors='surrogatepass')).hexdigest()[:32]}"


def _baggage(text: str) -> dict[str, str]:
    members = (member.partition(";")[0].partition("=") for member in text.split(","))
    return {key.strip(): urllib.parse.unquote(value.strip()) for key, _, value in members}

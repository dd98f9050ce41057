"""Each call goes to the sandbox of its root conversation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.daemon.request import check_name
from sandboxd.gateway import conversations
from tests.rig.desktops import Desktop, open_window, titles

# What each client puts in `_meta` for a conversation.
METAS = {
    "harness": lambda id: {"session_id": id},
    "Codex session": lambda id: {"sessionId": id},
    "Codex thread": lambda id: {"threadId": id},
    "Codex thread_id": lambda id: {"thread_id": id},
    "Codex turn session": lambda id: {"x-codex-turn-metadata": {"session_id": id}},
    "Codex turn thread": lambda id: {"x-codex-turn-metadata": {"thread_id": id}},
    "ZCode root": lambda id: {"root_session_id": id},
    "ZCode context root": lambda id: {"com.zcode/request-context": {"root_session_id": id}},
    "ZCode context": lambda id: {"com.zcode/request-context": {"session_id": id}},
    "Antigravity": lambda id: {"antigravity.google/conversation_id": id},
    "Antigravity root": lambda id: {"antigravity.google/root_conversation_id": id},
    "WorkBuddy": lambda id: {"workbuddy.ai/conversationId": id},
    "WorkBuddy root": lambda id: {"baggage": f"a=b, codebuddy.session_id={id.replace(' ', '%20')};x=1"},
    "OpenCode": lambda id: {"ai.opencode/sessionID": id},
}

# The key of a root, and the key under which one of its subagents sends its own id.
ROOT_OVER_OWN = [
    ("Codex session", "Codex thread"),
    ("Codex turn session", "Codex thread_id"),
    ("ZCode root", "harness"),
    ("ZCode context root", "harness"),
    ("Antigravity root", "Antigravity"),
    ("WorkBuddy root", "WorkBuddy"),
]


def test_every_key_routes_when_interleaved_on_one_connection(host, agent):
    assert len(METAS) == len(conversations.KEYS)
    ids = ("chat one", "chat two")
    for each in ids:
        open_window(agent, each, _meta={"session_id": each})
    calls = [
        (kind, each, agent.start("list_windows", _meta=meta(each)))
        for kind, meta in METAS.items()
        for each in ids
    ]
    for kind, each, call in calls:
        assert [window["title"] for window in call.result(60).json] == [each], kind
    for root, own in ROOT_OVER_OWN:
        assert titles(agent, _meta=METAS[own]("chat two") | METAS[root]("chat one")) == ["chat one"], root
    assert sorted(host.sandboxes()) == ["test:chat one", "test:chat two"]


def test_a_call_with_no_usable_id_gets_the_connections_own_sandbox(host, agent):
    open_window(agent, "conversation", _meta={"session_id": "a"})
    open_window(agent, "own")
    for meta in (
        {"other": "a"},
        *({"session_id": unusable} for unusable in ("", " ", None, True, {}, ["a"])),
    ):
        assert titles(agent, _meta=meta) == ["own"]
    assert titles(host.connect()) == []


def test_a_subagents_own_server_process_shares_the_screen_and_another_program_does_not(host):
    parent, subagent, stranger = (host.connect(name=name) for name in ("codex", "codex", "other"))
    open_window(parent, "work", _meta={"sessionId": "root", "threadId": "root"})
    meta = {"sessionId": "root", "threadId": "child"}
    assert titles(subagent, _meta=meta) == ["work"]
    assert titles(stranger, _meta=meta) == []
    subagent.kill()
    assert titles(parent, _meta={"sessionId": "root"}) == ["work"]


def test_a_pinned_sandbox_takes_every_call(host):
    client = host.connect("--sandbox", "pinned")
    open_window(client, "work", _meta={"session_id": "a"})
    assert titles(client, _meta={"session_id": "b"}) == titles(client) == ["work"]
    assert list(host.sandboxes()) == ["pinned"]


def test_a_setting_adds_keys(host):
    client = host.connect(env={"SANDBOXD_SESSION_KEYS": "example.org/chat>id"})
    client.call("list_windows", _meta={"example.org/chat": {"id": 7}, "session_id": "ignored"})
    assert list(host.sandboxes()) == ["test:7"]


def test_a_slow_call_or_a_stopped_desktop_delays_no_other_conversation(host, agent):
    agent.call("list_windows", _meta={"session_id": "stopped"})
    leader = Desktop(host, host.sandboxes()["test:stopped"]).leader
    leader.suspend()
    stuck = agent.start("list_windows", _meta={"session_id": "stopped"})
    slow = agent.start("wait_window", title_contains="late", timeout=60, _meta={"session_id": "slow"})
    assert titles(agent, _meta={"session_id": "quick"}) == []
    assert not slow.done()
    assert not stuck.done()
    leader.resume()
    open_window(agent, "late", _meta={"session_id": "slow"})
    assert not slow.result(30).is_error
    assert stuck.result(30).json == []


@pytest.mark.parametrize("conversation", ["../x", "a\nb", "x" * 10_000])
def test_any_text_is_an_id(agent, conversation):
    open_window(agent, "work", _meta={"session_id": conversation})
    assert titles(agent, _meta={"session_id": conversation}) == ["work"]


texts = st.text(st.characters(), min_size=1, max_size=250) | st.text("a:#-. ", min_size=1, max_size=4)


@given(
    st.tuples(st.text(max_size=80) | st.text("a:#-.", max_size=3), texts), st.tuples(st.text("a:#-."), texts)
)
def test_different_conversations_have_different_valid_names(one, other):
    names = [conversations.sandbox_name(*pair) for pair in (one, other)]
    check_name(names[0])
    assert (names[0] == names[1]) == (one == other)

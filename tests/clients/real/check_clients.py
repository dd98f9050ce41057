"""The real clients, set up by `sandboxd setup`. scripts/check-clients runs this; scripts/test does not."""

import contextlib
import json
import os
import platform
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from functools import partial
from pathlib import Path

import pytest

from tests.clients.real.model import Model
from tests.rig.host import ROOT, SANDBOXD
from tests.rig.waiting import until

MODULES = Path(__file__).with_name("node_modules")
CPU = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
PROGRAMS = [
    # These two have launchers that work only after an install script has run.
    MODULES / f"@anthropic-ai/claude-code-linux-{CPU}",
    MODULES / f"opencode-linux-{CPU}/bin",
    MODULES / ".bin",
    ROOT / ".cache/node/bin",
]
NO_TELEMETRY = {
    "DSH_TELEMETRY_DISABLED": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
}
TASK, SUBTASK = "Write a greeting.", "See which windows are open."
GREET = [
    ("launch_app", {"command": "xterm -T greeter -e sh -c 'cat >typed'", "settle": 20}),
    ("type_text", {"text": "hello\n"}),
    ("screenshot", {}),
]
LOOK = [("list_windows", {})]

pytestmark = pytest.mark.timeout(300)


class User:
    def __init__(self, host, home, screen):
        self.host = host
        self.home = home
        self.env = NO_TELEMETRY | {
            name: value for name, value in os.environ.items() if name.startswith("npm_")
        }
        self.env |= screen.env | {
            # Xephyr starts only if the client hands on the person's display and its cookie.
            "SANDBOXD_BACKEND": "xephyr",
            "SANDBOXD_SCREEN": "1111x777",
            "HOME": str(home),
            "XDG_CONFIG_HOME": str(home / ".config"),
            "XDG_DATA_HOME": str(home / ".local/share"),
            "PATH": ":".join([*map(str, PROGRAMS), host.env["PATH"]]),
            "npm_config_offline": "true",
        }

    def run(self, *argv, **env):
        done = self.host.run(*argv, env=self.env | env, timeout=200, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def set_up(self, client):
        for _ in range(2):
            self.run(SANDBOXD, "setup", client)

    def remove(self, client):
        assert "Removed" in self.run(SANDBOXD, "setup", client, "--remove")

    def assert_greeted(self, model, width=1111):
        """The text reached the app, the picture reached the model, and the desktop ends with the client."""
        typed = self.host.cwd / "typed"
        assert typed.exists() and typed.read_text() == "hello\n", model.results
        assert re.search(r'data:image/|"image/(png|jpeg)"', json.dumps(model.requests)), model.results
        assert re.search(rf"\b{width}\b", str(model.results[TASK])), "The client's settings did not arrive."
        until(lambda: not self.host.sandboxes(), timeout=30)


@pytest.fixture
def user(host, persons_screen):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == [], "Not offline."
    with tempfile.TemporaryDirectory(prefix="a user ", dir=host.home) as home:
        yield User(host, Path(home), persons_screen)


def test_dsh(user):
    user.set_up("dsh")
    user.write(
        ".dsh/profiles/headless/cordis.patch.yml",
        """
- id: llm-deepseek
  config:
    models: [{id: deepseek-v4-flash, inputModalities: [text, image]}]
- id: sandboxd
  config:
    env:
      SANDBOXD_SCREEN: 1024x768
""",
    )
    delegate = ("subagent", {"description": "Look", "prompt": SUBTASK, "run_in_background": False})
    with Model({TASK: [*GREET, delegate], SUBTASK: LOOK}) as model:
        user.run("dsh", "--profile", "headless", TASK, DEEPSEEK_API_KEY="dummy", DEEPSEEK_BASE_URL=model.url)
    user.assert_greeted(model, width=1024)
    assert "greeter" in str(model.results.get(SUBTASK)), model.results
    assert "dsh-plugin-sandboxd" in user.run("dsh", "--profile", "web", "--dump-config")
    user.remove("dsh")
    assert "sandboxd" not in user.run("dsh", "--profile", "web", "--dump-config")


def test_dsh_web(user):
    """The long-running profile: two sessions, a live change of configuration, and SIGKILL."""
    user.run(SANDBOXD, "setup", "dsh", "--profile", "web")
    api = "http://127.0.0.1:3080/api"

    def ask(method, **payload):
        body = json.dumps({"type": "client-request", "rpcId": method, "method": method, "payload": payload})
        request = urllib.request.Request(
            f"{api}/{method}", body.encode(), {"Content-Type": "application/json"}
        )
        with contextlib.suppress(OSError), urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)["result"].get("value")

    def prompt(session, text):
        assert ask(
            "session.prompt", sessionId=session, mode="queue", content=[{"type": "text", "text": text}]
        )

    again = "Look again."
    # The model counts a session's results from its start, and takes the first prompt that it finds.
    with Model({again: [*GREET, *LOOK], TASK: GREET, SUBTASK: LOOK}) as model:
        env = user.host.env | user.env | {"DEEPSEEK_API_KEY": "dummy", "DEEPSEEK_BASE_URL": model.url}
        with subprocess.Popen(
            ["dsh", "web", "--no-open", "--port", "3080"], env=env, cwd=user.host.cwd
        ) as dsh:
            try:
                for session in "ab":
                    until(
                        partial(ask, "session.create", sessionId=session, cwd=str(user.host.cwd)), timeout=90
                    )
                prompt("a", TASK)
                until(lambda: len(model.results.get(TASK, ())) == len(GREET), timeout=60)
                assert "takes only text" in model.results[TASK][-1]
                prompt("b", SUBTASK)
                assert until(lambda: model.results.get(SUBTASK), timeout=60) == ["[]"]

                def renamed():
                    prompt("b", "Anything new?")
                    time.sleep(0.5)
                    return "mcp__desk__click" in json.dumps(model.requests[-1])

                user.write(
                    ".dsh/profiles/web/cordis.patch.yml", "- {id: sandboxd, config: {serverName: desk}}"
                )
                until(renamed, timeout=60)
                assert "cc-computer-use" not in json.dumps(model.requests[-1]["tools"])
                prompt("a", again)
                (windows,) = until(lambda: model.results.get(again, [])[len(GREET) :], timeout=60)
                assert "greeter" in windows, model.results
                assert sorted(user.host.sandboxes()) == ["dsh:a", "dsh:b"]
            finally:
                dsh.kill()
    until(lambda: not user.host.sandboxes(), timeout=30)


def test_codex(user):
    delegate = [
        ("spawn_agent", {"message": SUBTASK}),
        ("wait_agent", lambda spawned: {"targets": [json.loads(spawned)["agent_id"]], "timeout_ms": 90_000}),
    ]
    with Model({TASK: [*GREET, *delegate], SUBTASK: LOOK}) as model:
        user.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
analytics = {{
  enabled = false, # TOML 1.1
}}
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{model.url}"
""",
        )
        user.set_up("codex")
        approve = 'mcp_servers.sandboxd.default_tools_approval_mode="approve"'
        user.run("codex", "exec", "--skip-git-repo-check", "-c", approve, TASK)
    user.assert_greeted(model)
    assert "greeter" in str(model.results.get(SUBTASK)), model.results
    user.remove("codex")
    assert json.loads(user.run("codex", "mcp", "list", "--json")) == []


def test_opencode(user):
    with Model({TASK: GREET}) as model:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url, "apiKey": "dummy"},
            "models": {"one": {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
        }
        user.write(".config/opencode/opencode.json", json.dumps({"provider": {"scripted": provider}}))
        user.set_up("opencode")
        user.run("opencode", "run", "--model", "scripted/one", TASK)
    user.assert_greeted(model)
    user.remove("opencode")
    assert "sandboxd" not in user.run("opencode", "mcp", "list")


def test_gemini(user):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    user.write(".gemini/settings.json", f"// Mine.\n{json.dumps(settings)}")
    user.write(".gemini/trustedFolders.json", json.dumps({str(user.host.cwd): "TRUST_FOLDER"}))
    user.set_up("gemini")
    with Model({TASK: GREET}) as model:
        argv = ("gemini", "--model", "gemini-2.5-pro", "--yolo", "--prompt", TASK)
        user.run(*argv, GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=model.url)
    user.assert_greeted(model)
    user.remove("gemini")
    assert "sandboxd" not in user.run("gemini", "mcp", "list")


def test_claude_code(user):
    outdated = {"sandboxd": {"type": "stdio", "command": "/moved/sandboxd", "args": ["mcp"]}}
    user.write("dotfiles/claude.json", json.dumps({"mcpServers": outdated, "mine": 1}))
    (user.home / ".claude.json").symlink_to("dotfiles/claude.json")
    user.set_up("claude-code")
    assert (user.home / ".claude.json").is_symlink()
    assert json.loads((user.home / ".claude.json").read_text())["mine"] == 1
    # Claude Code offers a server's tools only once the model has searched for them.
    search = ("ToolSearch", {"query": "+sandboxd", "max_results": 30})
    with Model({TASK: [search, *GREET]}) as model:
        argv = ("claude", "--print", TASK, "--allowedTools", "mcp__sandboxd")
        user.run(*argv, ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=model.url)
    user.assert_greeted(model)
    user.remove("claude-code")
    assert "sandboxd" not in user.run("claude", "mcp", "list")

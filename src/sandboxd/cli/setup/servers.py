"""The clients that start `sandboxd mcp`.

Only Claude Code's entry goes through its own command. `gemini mcp add` replaces the variables in other servers'
entries with their values, `codex mcp add` drops what the user has added to the entry and cannot set `env_vars`, and
OpenCode cannot remove a server.
"""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sandboxd import paths, settings
from sandboxd.cli.setup import jsonc, toml
from sandboxd.cli.setup.files import ConfigFile, Syntax
from sandboxd.cli.setup.target import own_command, run
from sandboxd.errors import SandboxdError

NAME = "sandboxd"
# They lead to the daemon, its files, the screen for Xephyr, the sockets to hide from apps, and the network.
_SESSION_VARIABLES = (
    *("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "SSH_AUTH_SOCK"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
)


@dataclass
class Client:
    title: str
    files: Sequence[Path]
    """Where the entry may be. A new one goes into the first that exists, or else the first."""
    section: str = "mcpServers"
    syntax: Syntax = jsonc
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the entry that the user's own values override."""
    command_is_list: bool = False

    def install(self) -> str:
        config = self._config()
        old = config.get(self.section, NAME) or {}
        changes = {key: value for key, value in self._entry(config).items() if old.get(key) != value}
        if changes:
            self._write(config, changes)
        done = "Registered sandboxd" if changes else "sandboxd is already registered"
        lines = [f"{done} with {self.title}, in {config.path}."]
        if old.get("enabled") is False:
            lines.append("It is switched off there. Set `enabled` to true in its entry.")
        elif changes:
            lines.append(f"Restart {self.title} to use it.")
        return " ".join(lines)

    def remove(self) -> str:
        holders = self._holders()
        for config in holders:
            self._delete(config)
        if not holders:
            return f"sandboxd is not registered with {self.title}."
        return f"Removed sandboxd from {' and '.join(str(config.path) for config in holders)}."

    def preview(self) -> str:
        # The user may be here because the file is broken, so it is not read.
        entry = self.syntax.update("", (self.section, NAME), {**self._command([]), **self.defaults})
        return f"In {self._usual_file()}:\n\n{entry.rstrip()}"

    def _write(self, config: ConfigFile, changes: Mapping[str, Any]) -> None:
        config.update(self.section, NAME, changes)

    def _delete(self, config: ConfigFile) -> None:
        config.remove(self.section, NAME)

    def _usual_file(self) -> Path:
        return next(filter(os.path.exists, self.files), self.files[0])

    def _holders(self) -> list[ConfigFile]:
        configs = (ConfigFile(path, self.syntax) for path in self.files)
        return [config for config in configs if config.get(self.section, NAME) is not None]

    def _config(self) -> ConfigFile:
        return next(iter(self._holders()), None) or ConfigFile(self._usual_file(), self.syntax)

    def _command(self, flags: Sequence[str]) -> dict[str, Any]:
        argv = [*own_command(), "mcp", *flags]
        return {"command": argv} if self.command_is_list else {"command": argv[0], "args": argv[1:]}

    def _entry(self, config: ConfigFile) -> dict[str, Any]:
        """The entry as it should be, with the keys and flags that the user has added."""
        old = config.get(self.section, NAME) or {}
        words = [word for key in ("command", "args") for word in _listed(old.get(key, []))]
        end = words.index("mcp") if "mcp" in words else len(words)
        if old.keys() & {"url", "httpUrl"} or not _runs_directly(words[:end]):
            raise SandboxdError(
                f"{config.path} already reaches sandboxd at a URL or through another program.",
                "Nothing was changed. Use --remove first to replace that entry.",
            )
        command = self._command(words[end + 1 :])
        return {**command, **self.defaults, **old, **command}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _runs_directly(program: list[Any]) -> bool:
    """Whether these words are only a path of sandboxd, or of its Python. `ssh box sandboxd` is more."""
    return program[1:] in ([], ["-m", "sandboxd"], ["-P", "-m", "sandboxd"])


class ClaudeCode(Client):
    """A running Claude Code rewrites its file, so only its own commands may change it."""

    def preview(self) -> str:
        return shlex.join(self._add({**self._command([]), **self.defaults}))

    def _write(self, config: ConfigFile, changes: Mapping[str, Any]) -> None:
        old = config.get(self.section, NAME)
        if old is not None:
            self._delete(config)
        try:
            run(self._add({**(old or {}), **changes}))
        except SandboxdError:
            if old is not None:
                run(self._add(old))
            raise

    def _delete(self, config: ConfigFile) -> None:
        run(["claude", "mcp", "remove", "--scope", "user", NAME])

    @staticmethod
    def _add(entry: Mapping[str, Any]) -> list[str]:
        return ["claude", "mcp", "add-json", "--scope", "user", NAME, json.dumps(entry)]


def folder(variable: str, default: str = "") -> Path:
    """A client's folder: where its variable says, or else in the home folder."""
    given = os.environ.get(variable, "").strip()
    return Path(os.path.expanduser(given)).absolute() if given else paths.home(os.environ) / default


def claude_code() -> Client:
    return ClaudeCode(
        "Claude Code", [folder("CLAUDE_CONFIG_DIR") / ".claude.json"], defaults={"type": "stdio"}
    )


def codex() -> Client:
    defaults = {
        # Codex hides nearly all other variables from a server.
        "env_vars": [
            *_SESSION_VARIABLES,
            *(settings.PREFIX + name.upper() for name in settings.Settings.model_fields),
        ],
        # Or the first turn goes ahead without the tools while the daemon starts.
        "required": True,
    }
    return Client("Codex", [folder("CODEX_HOME", ".codex") / "config.toml"], "mcp_servers", toml, defaults)


def gemini() -> Client:
    # Gemini CLI takes this variable for a secret, and without it Xephyr cannot open its window.
    defaults = {"env": {"XAUTHORITY": "$XAUTHORITY"}}
    return Client("Gemini CLI", [folder("GEMINI_CLI_HOME") / ".gemini/settings.json"], defaults=defaults)


def cursor() -> Client:
    return Client("Cursor", [paths.home(os.environ) / ".cursor/mcp.json"], defaults={"type": "stdio"})


def opencode() -> Client:
    home = paths.config_home(os.environ) / "opencode"
    files = [home / name for name in ("opencode.jsonc", "opencode.json", "config.json")]
    return Client("OpenCode", files, "mcp", defaults={"type": "local"}, command_is_list=True)

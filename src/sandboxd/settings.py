"""Settings: flags, then SANDBOXD_* variables, then config.toml."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, ByteSize, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from sandboxd import paths
from sandboxd.errors import InvalidArgs

PREFIX = "SANDBOXD_"

CREDENTIAL_STORES = (
    "~/.ssh",
    "~/.gnupg",
    "~/.password-store",
    "~/.pki",
    "~/.netrc",
    "~/.git-credentials",
    "~/.npmrc",
    "~/.pypirc",
    "~/.local/share/keyrings",
    "~/.local/share/kwalletd",
    "~/.aws",
    "~/.azure",
    "~/.kube",
    "~/.docker",
    "~/.config/gcloud",
    "~/.config/gh",
    "~/.claude/.credentials.json",
    "~/.codex/auth.json",
    "~/.gemini/oauth_creds.json",
    "~/.mozilla",
    "~/.config/mozilla",
    "~/.thunderbird",
    "~/.config/chromium",
    "~/.config/google-chrome",
    "~/.config/microsoft-edge",
    "~/.config/BraveSoftware",
    "~/snap/firefox",
    "~/snap/chromium",
)

# Variables of cc-computer-use that have a meaning here.
ALIASES = {
    "CC_CU_SANDBOX_SCREEN": "screen",
    "CC_CU_SANDBOX_WAIT_USER": "wait_user",
    "CC_CU_CLICK_RING": "click_ring",
    "CC_CU_CLICK_PREVIEW": "click_preview",
    "CC_CU_PASTE_KEY": "paste_key",
}

_SECONDS_IN = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_SIDES = range(200, 8193)


class Screen(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _screen(value: object) -> object:
    text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})(?:\s*[xX]\s*24)?\s*", text)
    if not match or any(int(side) not in _SIDES for side in match.groups()):
        raise ValueError(f"expected WIDTHxHEIGHT such as 1280x800, each from {_SIDES[0]} to {_SIDES[-1]}")
    return Screen(int(match[1]), int(match[2]))


def _seconds(value: object) -> object:
    if not isinstance(value, str | bool):
        return value
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(value).strip().lower())
    if not match or match[2] not in _SECONDS_IN:
        raise ValueError("expected seconds, or a time such as 500ms, 10min or 2h")
    return float(match[1]) * _SECONDS_IN[match[2]]


def _binary_size(value: object) -> object:
    """As in systemd, K, M, G and T are powers of 1024."""
    return re.sub(r"(?i)([kmgt])b?\s*$", r"\1iB", value) if isinstance(value, str) else value


def _percent(value: object) -> object:
    return value.strip().removesuffix("%") if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Folded = BeforeValidator(_folded)
Switch = Annotated[bool, Folded]
Seconds = Annotated[float, Field(ge=0, le=1e9), BeforeValidator(_seconds)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]


class Settings(BaseSettings):
    """Everything that can be configured. Get one from `load`."""

    model_config = SettingsConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    screen: Annotated[Screen, NoDecode, BeforeValidator(_screen)] = Screen(1280, 800)
    """Size of the desktop."""
    backend: Annotated[Literal["auto", "xephyr", "xvfb"], Folded] = "auto"
    """The X server: `xephyr` is a window on your screen, `xvfb` is headless, `auto` is Xephyr where a host
    display answers."""
    glx: Switch = False
    """Offer GLX, which some OpenGL programs need. It costs memory and start-up time."""
    confinement: Annotated[Literal["desktop", "strict"], Folded] = "desktop"
    """What apps can reach: `desktop` or `strict`."""
    network: Switch | None = None
    """Whether apps have the network. By default they do under `desktop` and do not under `strict`."""
    hidden_paths: Names = CREDENTIAL_STORES
    """Files and folders hidden from apps. Setting this replaces the built-in list of credential stores."""
    extra_hidden_paths: Names = ()
    """Files and folders hidden besides `hidden_paths`."""
    pass_environment: Names = ()
    """Further variables of the client that apps receive. `*` is a wildcard."""
    profile: str = ""
    """A named home folder that keeps dot-folders, and so logins. One sandbox uses it at a time."""
    linger: Seconds = 10
    """How long a conversation's sandbox outlives its last holder."""
    empty_timeout: Seconds = 600
    """Idle time after which a held sandbox that runs no program is reclaimed. 0 is never."""
    idle_timeout: Seconds = 0
    """Idle time after which a held sandbox is reclaimed even though programs run. 0 is never."""
    stop_grace: Seconds = 0.5
    """Time between SIGTERM and SIGKILL when a sandbox stops."""
    memory_max: Annotated[ByteSize, Field(gt=0, lt=2**63), BeforeValidator(_binary_size)] | None = None
    """Memory limit of a sandbox, such as `2G`."""
    tasks_max: Annotated[int, Field(gt=0, lt=2**63)] | None = None
    """Limit on processes and threads. By default 4096, where the pids controller is available."""
    cpu_quota: Annotated[float, Field(gt=0, le=1e6), BeforeValidator(_percent)] | None = None
    """CPU limit in percent of one core."""
    runtime_max: Seconds = 0
    """Time after which a sandbox is stopped whatever it does. 0 is never."""
    click_ring: Switch = True
    """Show a ring where a point click lands, for whoever watches."""
    click_preview: Switch = True
    """Attach a picture of the spot to a point click's reply, unless the call says otherwise."""
    paste_key: str = ""
    """The keys that paste, if an app needs other than the default."""
    wait_user: Seconds = 30
    """How long an action waits while a person is using the Xephyr window. 0 takes no notice of them."""
    record: Switch = False
    """Keep the timeline and a picture of the screen after each call, for `sandboxd replay`."""
    xvfb_program: str = ""
    """Path of Xvfb, if it is not in a usual place."""
    xephyr_program: str = ""
    """Path of Xephyr, if it is not in a usual place."""
    i3_program: str = ""
    """Path of i3, if it is not in a usual place."""
    dbus_program: str = ""
    """Path of dbus-daemon, if it is not in a usual place."""
    registry_program: str = ""
    """Path of at-spi2-registryd, if it is not in a usual place."""
    session_keys: Names = ()
    """Further `_meta` keys that hold a conversation's id. They are tried before the built-in ones."""
    http_lease: Annotated[Seconds, Field(ge=1)] = 3600
    """How long `sandboxd mcp --http` holds a sandbox after its last call."""
    max_sandboxes: Annotated[int, Field(gt=0, le=4096)] = 64
    """Cap on live sandboxes. The daemon reads it when it starts."""
    exit_after: Seconds = 30
    """How long an embedded daemon stays with nothing to do. The daemon reads it when it starts."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # One daemon serves many clients, so the environment that counts is the one given to `load`.
        return (init_settings,)


def load(environment: Mapping[str, str], flags: Mapping[str, Any] | None = None) -> Settings:
    """The settings of a client with this environment. Raises InvalidArgs, naming where a bad value stands."""
    if environment.get("CC_CU_DISPLAY_MODE", "").strip().lower() == "real":
        raise InvalidArgs(
            "CC_CU_DISPLAY_MODE=real is not supported: sandboxd never drives your own screen.",
            "Remove that variable.",
        )
    config = paths.config_file(environment)
    given: dict[str, tuple[object, str]] = {}
    for key, value in _read(config).items():
        name = key.strip().lower().replace("-", "_")
        if isinstance(value, dict):
            raise InvalidArgs(f"{config} takes no tables.", f"Remove the line [{key}].")
        if name not in Settings.model_fields:
            raise InvalidArgs(f"{config} has an unknown key {key!r}.", _suggest(name))
        if name in given:
            raise InvalidArgs(f"{config} sets {name} twice.", "Remove one of the lines.")
        given[name] = value, f"{key} in {config}"
    variables = ALIASES | {PREFIX + name.upper(): name for name in Settings.model_fields}
    for variable, name in variables.items():
        if text := environment.get(variable, "").strip():
            given[name] = text, variable
        elif variable in environment and variable.startswith("CC_CU_CLICK_"):
            given[name] = False, variable
    given |= {name: (value, name) for name, value in (flags or {}).items()}
    values: dict[str, Any] = {name: value for name, (value, _) in given.items()}
    try:
        return Settings(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        value, place = given[str(fault["loc"][0])]
        reason = fault["msg"].removeprefix("Value error, ")
        raise InvalidArgs(f"{place} cannot be {value!r:.80}: {reason}.") from None


def _read(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InvalidArgs(f"Cannot read {config}: {error.strerror}.") from None
    except ValueError as error:
        raise InvalidArgs(
            f"{config} is not valid TOML: {error}.", 'Save it as UTF-8, with lines like screen = "1280x800".'
        ) from None


def _suggest(name: str) -> str:
    close = difflib.get_close_matches(name.removeprefix(PREFIX.lower()), Settings.model_fields, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(Settings.model_fields)}."

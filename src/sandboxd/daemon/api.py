"""The names of the D-Bus API, for the daemon and its clients alike."""

from dbus_fast import DBusError, ErrorType

from sandboxd import errors
from sandboxd.system.bus import path_label

BUS_NAME = "io.sandboxd.Supervisor1"
MANAGER_PATH = "/io/sandboxd/Supervisor1"
MANAGER = f"{BUS_NAME}.Manager"
SANDBOX = f"{BUS_NAME}.Sandbox"
OBJECT_MANAGER = "org.freedesktop.DBus.ObjectManager"

# Each option's type, and the setting that it overrides if there is one.
OPTIONS: dict[str, tuple[str, str | None]] = {
    "Environment": ("as", None),
    "Workspace": ("s", None),
    "Client": ("s", None),
    "Screen": ("s", "screen"),
    "Backend": ("s", "backend"),
    "Glx": ("b", "glx"),
    "Confinement": ("s", "confinement"),
    "Network": ("b", "network"),
    "Profile": ("s", "profile"),
    "Record": ("b", "record"),
    "LingerUSec": ("t", "linger"),
    "IdleTimeoutUSec": ("t", "idle_timeout"),
    "MemoryMax": ("t", "memory_max"),
    "TasksMax": ("t", "tasks_max"),
    "CPUQuotaPerSecUSec": ("t", "cpu_quota"),
    "RuntimeMaxUSec": ("t", "runtime_max"),
}


def sandbox_path(name: str) -> str:
    return f"{MANAGER_PATH}/sandbox/{path_label(name)}"


def to_bus(error: errors.SandboxdError) -> DBusError:
    if isinstance(error, errors.InvalidArgs):
        return DBusError(ErrorType.INVALID_ARGS, str(error))
    return DBusError(f"{BUS_NAME}.{type(error).__name__}", str(error).replace("\0", ""))


def from_bus(error: DBusError) -> errors.SandboxdError:
    return errors.by_name(error.type.rpartition(".")[2])(error.text)

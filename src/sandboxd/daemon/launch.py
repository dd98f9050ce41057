"""Starting the daemon on demand, so that no set-up step is ever needed."""

import fcntl
import os
import pwd
import select
import socket
import subprocess
import sys
from pathlib import Path

from sandboxd import paths, runtime
from sandboxd.errors import StartFailed

UNIT = "sandboxd.service"
DEADLINE = 60.0
_UNIT_NOT_FOUND = 5
_SYSTEM_INSTANCE = "/run/sandboxd"

# The daemon is shared, so of a client's variables it takes only what is not about that client's sandboxes.
_DAEMON_SETTINGS = ("SANDBOXD_MAX_SANDBOXES", "SANDBOXD_EXIT_AFTER")
# The Debian package runs Python isolated, and its daemon must not pick up what this process ignores.
_PYTHON = () if sys.flags.isolated else ("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "LD_LIBRARY_PATH")
_IDENTITY = ("HOME", "PATH", "USER", "LOGNAME", "LANG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def user_bus() -> Path | None:
    """The socket of the user bus, if a systemd user manager stands behind it."""
    base = runtime.user_runtime_dir()
    if base and Path(base, "bus").is_socket() and _answers(os.path.join(base, "systemd/private")):
        return Path(base, "bus")
    return None


def is_running() -> bool:
    return _answers(runtime.daemon_file("relay"))


def ensure_running() -> None:
    if is_running():
        return
    if os.path.isdir(_SYSTEM_INSTANCE) and runtime.user_runtime_dir() is None and os.getuid() != 0:
        _through_system_instance()
    with open(runtime.daemon_file("launch.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_running():
            return
        try:
            complaint = _through_systemd(bus) if (bus := user_bus()) else _embedded()
        except subprocess.TimeoutExpired:
            complaint = f"It was not ready after {DEADLINE:g} s."
        if not is_running():
            raise StartFailed(
                f"The sandboxd daemon did not start. {complaint.strip()}".strip(),
                "Run `sandboxd daemon` to see all its output.",
            )


def bus_address() -> str:
    """The address of the bus that the daemon is on. Starts the daemon if need be."""
    ensure_running()
    return Path(runtime.daemon_file("bus-address")).read_text()


def _answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as probe:
        try:
            probe.connect(path)
        except BlockingIOError:
            return True
        except OSError:
            return False
    return True


def _command() -> list[str]:
    return [sys.executable, "-P", "-m", "sandboxd", "daemon"]


def _variables(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _through_systemd(bus: Path) -> str:
    environment = {"PATH": os.defpath, "XDG_RUNTIME_DIR": str(bus.parent)}

    def run(*argv: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE
        )

    started = run("systemctl", "--user", "start", UNIT)
    if started.returncode != _UNIT_NOT_FOUND:
        return started.stderr
    lines = (paths.DATA / UNIT).read_text().splitlines()
    properties = [
        line for line in lines if "=" in line and not line.startswith(("#", "ExecStart=", "WantedBy="))
    ]
    return run(
        *("systemd-run", "--user", "--quiet", "--collect", f"--unit={UNIT}"),
        *(f"--property={line}" for line in properties),
        *(f"--setenv={name}={value}" for name, value in _variables(*_DAEMON_SETTINGS, *_PYTHON).items()),
        *_command(),
    ).stderr


def _through_system_instance() -> None:
    """Any call makes it start our user manager and daemon. If it refuses, the daemon is embedded as usual."""
    target = ("io.sandboxd.Supervisor1", "/io/sandboxd/Supervisor1", "io.sandboxd.Supervisor1.Manager")
    subprocess.run(
        ["busctl", "--system", f"--timeout={DEADLINE:g}", "get-property", *target, "Version"],
        env={"PATH": os.defpath},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )


def _embedded() -> str:
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        raise StartFailed(
            f"The uid {os.getuid()} has no account, and dbus-daemon serves nobody without one.",
            f"Add one with `useradd --uid {os.getuid()} NAME`, or mount an /etc/passwd that has it.",
        ) from None
    log = Path(runtime.daemon_file("daemon.log"))
    with log.open("w") as errors:
        # The shell leaves at once, so the daemon is no child of this client and is not killed along with it.
        shell = subprocess.Popen(
            ["/bin/sh", "-c", '"$@" &', "sh", *_command(), "--embedded"],
            env=_variables(*_DAEMON_SETTINGS, *_PYTHON, *_IDENTITY),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    with shell:
        assert shell.stdout
        # The daemon closes its stdout when it is ready.
        if not select.select([shell.stdout], [], [], DEADLINE)[0]:
            raise subprocess.TimeoutExpired(shell.args, DEADLINE)
    return log.read_text(errors="replace")[-1000:]

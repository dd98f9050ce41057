import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def as_the_user(host, tmp_path, monkeypatch):
    """The API runs in the test's own process, so that process gets the host's environment."""
    for name in ("DBUS_SESSION_BUS_ADDRESS", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name)
    for name, value in host.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program(host):
    """Starts Python code as another process."""
    started = []

    def start(code):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-uc", code], env=host.env, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()

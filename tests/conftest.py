import os
import shutil
import tempfile

import hypothesis
import pytest

from tests.rig.host import OFFLINE, Host
from tests.rig.leaks import LeakCheck
from tests.rig.screen import PersonsScreen

hypothesis.settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")

_SESSION = (
    "HOME",
    "USER",
    "LOGNAME",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "DBUS_SESSION_BUS_ADDRESS",
)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if "RIG_CGROUP" in os.environ:
        # A worker may be another user than the controller, and short paths leave room for socket names.
        config.option.basetemp = tempfile.mkdtemp(prefix="t")
        config.add_cleanup(lambda: shutil.rmtree(config.option.basetemp, ignore_errors=True))
        hypothesis.configuration.set_hypothesis_home_dir(os.path.join(os.environ["HOME"], ".hypothesis"))
    elif not config.option.tx and not config.option.collectonly:
        raise pytest.UsageError("The tests need a user manager of their own. Run them with scripts/test.")


def pytest_collection_modifyitems(items):
    if os.getuid():
        items[:] = [item for item in items if not item.get_closest_marker("root_only")]


@pytest.fixture(scope="session")
def hosts():
    """One host with systemd and one without. Their daemons start on demand and serve test after test."""
    common = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"} | OFFLINE
    with_systemd = Host(common | {name: os.environ[name] for name in _SESSION}, systemd=True)
    with_systemd.install_units()
    with tempfile.TemporaryDirectory(prefix="e") as bare:
        for name in ("home", "run"):
            os.mkdir(f"{bare}/{name}", 0o700)
        env = {"HOME": f"{bare}/home", "XDG_RUNTIME_DIR": f"{bare}/run", "SANDBOXD_EXIT_AFTER": "600"}
        yield {"systemd": with_systemd, "embedded": (embedded := Host(common | env, systemd=False))}
        embedded.stop_daemon()


@pytest.fixture(autouse=True)
def leak_check(hosts, tmp_path):
    """Fails any test that leaves a process, scope, runtime file, descriptor, thread or task behind."""
    for each in hosts.values():
        each.cwd = tmp_path
    check = LeakCheck(list(hosts.values()))
    yield check
    check.verify()


@pytest.fixture
def host(hosts, request):
    """A user's machine. Parametrize it indirectly with "embedded" for one that has no systemd."""
    return hosts[getattr(request, "param", "systemd")]


@pytest.fixture
def agent(host):
    """An MCP client whose working directory is `tmp_path`."""
    return host.connect()


@pytest.fixture
def persons_screen(host, tmp_path_factory):
    """A throwaway stand-in for the person's own display. Give its `env` to a client to get Xephyr."""
    with PersonsScreen(host, tmp_path_factory.mktemp("screen")) as screen:
        yield screen

"""Where scripts/install-node puts Node and the npm packages of the tests."""

from tests.rig.host import ROOT

PROGRAMS = ROOT / "tests/clients/node_modules/.bin"


def node_env(host):
    """The variables that put a new enough Node, and the packages' programs, on a host's PATH."""
    node = ROOT / ".cache/node/bin"
    assert (node / "node").exists() and PROGRAMS.exists(), "Run scripts/install-node."
    return {"PATH": f"{node}:{PROGRAMS}:{host.env['PATH']}", "npm_config_update_notifier": "false"}

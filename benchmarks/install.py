"""Puts the peers and the profiler in the checkout's .cache."""

import subprocess
import sys

from tests.rig.host import ROOT

FOLDER = ROOT / ".cache/peers"
PYTHON = FOLDER / "python"
NODE = ROOT / ".cache/node/bin/node"
MODULES = FOLDER / "node_modules"

_PIP = (sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps", "--target", PYTHON)
_NPM = ("npm", "install", "--silent", "--ignore-scripts", "--no-package-lock", "--prefix", FOLDER)
PACKAGES = {
    "cua": (_PIP, "cua-driver==0.37.0"),
    "lxh": (_PIP, "linux-x11-harness==0.1.3"),
    "playwright": (_NPM, "@playwright/mcp@0.0.83"),
    "profiler": (_PIP, "py-spy==0.4.4"),
}


def install(names):
    """What cannot be installed fails its rows later, like any other fault of a peer."""
    for name in PACKAGES.keys() & names:
        command, package = PACKAGES[name]
        stamp = FOLDER / f"installed-{package.replace('/', '-')}"
        if not stamp.exists():
            print(f"Installing {package}", file=sys.stderr)
            try:
                subprocess.run([*command, package], stdout=sys.stderr, check=True, umask=0o022)
                stamp.touch()
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"Cannot install {package}: {error}", file=sys.stderr)

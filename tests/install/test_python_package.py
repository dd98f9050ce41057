"""The sdist and the wheel, used away from the checkout. scripts/check-install does this in fresh roots."""

import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from tests.install.job import write_note
from tests.rig.host import MANAGER, NAME, ROOT


def build(kind, source, folder):
    argv = [sys.executable, "-B", "-m", "hatchling", "build", f"--target={kind}", f"--directory={folder}"]
    subprocess.run(argv, cwd=source, check=True)
    (built,) = folder.glob("*.whl" if kind == "wheel" else "*.tar.gz")
    return built


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, as an installer would."""
    folder = tmp_path_factory.mktemp("dist")
    with tarfile.open(build("sdist", ROOT, folder)) as sdist:
        assert not [name for name in sdist.getnames() if "node_modules" in name]
        subprocess.run(["tar", "-xf", sdist.name, "-C", folder], check=True)
    (source,) = (each for each in folder.iterdir() if each.is_dir())
    return build("wheel", source, folder)


def install(wheel, prefix):
    """A venv with the wheel in it. It borrows our libraries, but not the .pth file that leads to the checkout."""
    venv.create(prefix, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib"))
    own = prefix / libraries.relative_to(sys.prefix)
    (own / "borrowed.pth").write_text(f"{libraries}\n")
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--quiet"]
    subprocess.run([*pip, "--no-compile", "--no-deps", "--no-index", "--ignore-installed", wheel], check=True)
    return str(prefix / "bin/sandboxd")


def test_the_wheel_holds_every_file_of_the_package(wheel):
    package = ROOT / "src"
    plugin = [each for each in (package / "sandboxd/data/dsh").iterdir() if each.is_file()]
    files = [
        each for each in package.glob("sandboxd/**/*") if each.is_file() and "dsh" not in each.parent.parts
    ]
    wanted = {str(each.relative_to(package)) for each in (*files, *plugin) if each.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("sandboxd/")} == wanted
        assert (
            archive.read("sandboxd/data/sandboxd.service") == (ROOT / "systemd/sandboxd.service").read_bytes()
        )


@pytest.fixture
def without_units(host):
    host.stop_daemon()
    units = [*host.home.glob(".config/systemd/user/sandboxd.*"), *host.home.glob(f".local/**/{NAME}.service")]
    for unit in units:
        unit.unlink()
    yield units
    host.stop_daemon()
    host.install_units()


def test_setup_systemd_lets_the_bus_start_an_installed_copy(wheel, host, without_units, tmp_path):
    prefix = tmp_path / "my tools 100% é"
    sandboxd = install(wheel, prefix)
    assert "ExecStart=" in host.run(sandboxd, "setup", "systemd", "--print").stdout
    assert not any(unit.exists() for unit in without_units)
    for _ in range(2):
        host.run(sandboxd, "setup", "systemd", env={"DBUS_SESSION_BUS_ADDRESS": "", "XDG_RUNTIME_DIR": ""})

    host.run("busctl", "--user", "call", *MANAGER, "ListSandboxes")
    assert sandboxd in host.daemon().cmdline()
    assert (
        str(prefix)
        in host.run(prefix / "bin/python", "-c", "import sandboxd; print(sandboxd.__file__)").stdout
    )
    write_note(sandboxd, tmp_path, host.env)

    host.run(sandboxd, "setup", "systemd", "--remove")
    assert not any(unit.exists() for unit in without_units)
    host.stop_daemon()
    assert host.run("busctl", "--user", "call", *MANAGER, "ListSandboxes", check=False).returncode


def test_setup_systemd_leaves_a_unit_of_the_users_alone(host):
    unit = host.home / ".config/systemd/user/sandboxd.service"
    before = unit.read_text()
    assert "Move it away" in host.cli("setup", "systemd", check=False).stderr
    host.cli("setup", "systemd", "--remove")
    assert unit.read_text() == before

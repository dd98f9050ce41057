import sys

from PIL import Image

SUITE = """
import os
import pytest

pytestmark = pytest.mark.sandbox(screen="640x480")


@pytest.mark.parametrize("word", ["one", "two"])
def test_apart(sandbox, tmp_path, word):
    assert os.environ["PYTEST_XDIST_WORKER"]
    assert (sandbox.info.workspace, sandbox.info.size) == (tmp_path, (640, 480))
    assert "empty" in sandbox.clipboard()
    sandbox.clipboard(text=word)
    assert sandbox.clipboard() == word


@pytest.mark.sandbox(screen="800x600")
@pytest.mark.parametrize("label", ["../a/b"])
def test_fails(sandbox, label):
    sandbox.launch_app("mousepad evidence.txt", settle=60)
    sandbox.click(text="No such button")


def test_fails_with_no_desktop(sandbox):
    sandbox.close()
    assert 1 + 1 == 3
"""


def test_the_fixture_under_xdist(host, tmp_path):
    (tmp_path / "test_gui.py").write_text(SUITE)
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --strict-markers -p no:hypothesispytest\n")
    done = host.run(sys.executable, "-m", "pytest", "-n2", f"--basetemp={tmp_path}/t", check=False)
    assert "2 failed, 2 passed" in done.stdout, done.stdout + done.stderr
    assert not host.sandboxes()

    (screen,) = tmp_path.glob("sandbox-artifacts/*/screen.png")
    assert screen.parent.name.startswith("test_fails-a-b")
    assert f"Saved {screen}" in done.stdout
    with Image.open(screen) as image:
        assert image.size == (800, 600)
        assert len(image.getcolors(1 << 24)) > 50
    assert "menu | Document" in screen.with_name("tree.txt").read_text()
    assert "Could not save screen.png" in done.stdout

import subprocess
import sys
from pathlib import Path

from PIL import Image

DEMO = Path(__file__).parents[2] / "examples/two_agents.py"


def test_two_agents_save_their_files_and_the_killed_one_leaves_nothing(host, tmp_path):
    done = subprocess.run([sys.executable, DEMO, tmp_path], env=host.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "alice.txt").read_text() == "Alice's desktop: English, 中文 and 🙂\n"
    assert "0 processes, 0 sockets and folders, 0 scopes" in done.stdout
    assert "bob.txt - Mousepad" in done.stdout.splitlines()[-1]
    for name in ("alice", "bob"):
        (picture,) = set(tmp_path.glob(f"{name}.*")) - {tmp_path / f"{name}.txt"}
        with Image.open(picture) as image:
            assert image.size == (1280, 800)

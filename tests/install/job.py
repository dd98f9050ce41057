"""The main job, done through an installed sandboxd. It needs only the standard library, so any Python can run it."""

import argparse
from pathlib import Path

from tests.rig.client import Client
from tests.rig.waiting import until

TEXT = "Saved from an installed copy"


def write_note(executable, folder, env=None, ocr=False):
    note = folder / "note.txt"
    note.touch()
    agent = Client([executable, "mcp"], env, folder)
    try:
        agent.call("launch_app", command="mousepad note.txt", settle=60)
        steps = [{"op": "type", "text": TEXT}, {"op": "click", "menu": "File > Save"}]
        agent.call("act_sequence", steps=steps)
        until(lambda: note.read_text() == TEXT, 60)
        assert agent.call("screenshot").images
        if ocr:
            assert "installed" in (seen := agent.call("get_screen_text").text), seen
    finally:
        agent.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executable")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ocr", action="store_true")
    write_note(**vars(parser.parse_args()))
    print("The note was typed, saved and seen.")

"""The main job, done through an installed sandboxd. It needs only the standard library, so any Python can run it."""

import argparse
from pathlib import Path

from tests.rig.client import Client

TEXT = "Saved from an installed copy"


def write_note(executable, folder, env=None, ocr=False):
    agent = Client([executable, "mcp"], env, folder)
    try:
        agent.call("launch_app", command="mousepad", settle=60)
        steps = [
            {"op": "type", "text": TEXT},
            {"op": "click", "menu": "File > Save As"},
            {"op": "wait", "title_contains": "Save As", "timeout": 60},
            {"op": "type", "into": "Name", "text": "note.txt"},
            {"op": "key", "combo": "Return"},
            {"op": "wait", "title_contains": "note.txt - Mousepad", "timeout": 60},
        ]
        agent.call("act_sequence", steps=steps)
        assert agent.call("screenshot").images
        if ocr:
            assert "from an installed" in (seen := agent.call("get_screen_text").text), seen
        assert (folder / "note.txt").read_text() == TEXT
    finally:
        agent.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executable")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ocr", action="store_true")
    write_note(**vars(parser.parse_args()))
    print("The note was typed, saved and seen.")

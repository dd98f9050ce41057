"""Two agents edit files at once, each on its own desktop. One is then killed, and nothing of it is left.

Each agent is a process with an ordinary MCP client of `sandboxd mcp`. Usage: two_agents.py FOLDER
"""

import asyncio
import base64
import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from mcp import Client, StdioServerParameters

SANDBOXD = str(Path(sys.executable).with_name("sandboxd"))
TEXTS = {"alice": "Alice's desktop: English, 中文 and 🙂\n", "bob": "Bob works at the same time. 你好！\n"}


async def agent(name: str) -> None:
    async with Client(StdioServerParameters(command=SANDBOXD, args=["mcp"], env=dict(os.environ))) as client:

        async def call(tool: str, **arguments: object) -> list:
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                print(f"{name}: {result.content[-1].text}", file=sys.stderr, flush=True)
                os._exit(1)  # The desktop needs no clean-up from us.
            return result.content

        await call("launch_app", command="mousepad", settle=60)
        steps = [
            {"op": "type", "text": TEXTS[name]},
            {"op": "click", "menu": "File > Save As"},
            {"op": "wait", "title_contains": "Save As", "timeout": 60},
            {"op": "type", "into": "Name", "text": f"{name}.txt"},
            {"op": "key", "combo": "Return"},
            {"op": "wait", "title_contains": f"{name}.txt - Mousepad", "timeout": 60},
        ]
        await call("act_sequence", steps=steps)
        (image,) = (block for block in await call("screenshot") if block.type == "image")
        picture = Path(f"{name}.{image.mime_type.removeprefix('image/')}")
        picture.write_bytes(base64.b64decode(image.data))
        print(picture, flush=True)
        while await asyncio.to_thread(sys.stdin.readline):
            print(
                [window["title"] for window in json.loads((await call("list_windows"))[-1].text)], flush=True
            )


def sandboxd(*arguments: str) -> str:
    return subprocess.check_output([SANDBOXD, *arguments], text=True)


def sandbox_of(client: subprocess.Popen) -> dict:
    relays = {child.pid for child in psutil.Process(client.pid).children()}
    return next(box for box in json.loads(sandboxd("list", "--json")) if relays & set(box["holders"]))


def is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_and_look(client: subprocess.Popen) -> None:
    box = sandbox_of(client)
    keeper = psutil.Process(box["keeper"])
    processes = [keeper, *keeper.children(recursive=True)]
    files = [Path(box["mcp_socket"]).parent, Path(f"/tmp/.X11-unix/X{box['display'][1:]}")]
    print(f"Its desktop runs {', '.join(process.name() for process in processes)}.")

    def remains() -> dict[str, int]:
        scope = ["systemctl", "--user", "--quiet", "is-active", box["unit"]]
        return {
            "processes": sum(map(is_alive, processes)),
            "sockets and folders": sum(map(os.path.lexists, files)),
            "scopes": int(bool(box["unit"]) and subprocess.call(scope) == 0),
        }

    client.kill()
    killed = time.monotonic()
    while any((left := remains()).values()) and time.monotonic() < killed + 10:
        time.sleep(0.005)
    counts = ", ".join(f"{count} {what}" for what, count in left.items())
    print(f"{(time.monotonic() - killed) * 1000:.0f} ms after kill -9: {counts}.")
    if any(left.values()):
        sys.exit("The desktop was not reclaimed.")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in TEXTS:
        (folder / f"{name}.txt").unlink(missing_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    script = Path(__file__).resolve()
    alice, bob = (
        subprocess.Popen([sys.executable, script, "--as", name], cwd=folder, **pipes) for name in TEXTS
    )
    with alice, bob:
        print("Two agents open an editor, type, and save through its file dialog.")
        for client, (name, text) in zip((alice, bob), TEXTS.items(), strict=True):
            picture, saved = client.stdout.readline().strip(), folder / f"{name}.txt"
            if not picture or saved.read_bytes() != text.encode():
                sys.exit(f"{name} did not save the right text.")
            print(f"  {saved}: {text.strip()}\n  {folder / picture}")
        print(f"\n$ sandboxd list\n{sandboxd('list')}\nNow Alice's client is killed.")
        kill_and_look(alice)
        print(file=bob.stdin, flush=True)
        print(f"Bob still has his windows: {bob.stdout.readline().strip()}")


if __name__ == "__main__":
    if sys.argv[1] == "--as":
        asyncio.run(agent(sys.argv[2]))
    else:
        main(Path(sys.argv[1]).resolve())

"""The Ray driver of test_ray.py. At each `pause` the test looks on from outside, and may kill something."""

import asyncio
import os
import sys
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
import ray

from sandboxd import ToolFailed
from sandboxd.errors import Disconnected, InvalidArgs, LimitsExceeded
from sandboxd.ray import AsyncSandbox, Pool, Sandbox, TasksFailed

ON_HEAD, ON_OTHER = ({"resources": {node: 0.01}} for node in ("head", "other"))


def pause(step):
    print(step, flush=True)
    assert sys.stdin.readline()


def wait(check):
    while not check():
        time.sleep(0.02)


def begin(number, gate):
    """Notes each run of a task, and holds it until the test opens the gate."""
    with open(f"begun-{gate}-{number}", "a") as runs:
        print(ray.get_runtime_context().get_node_id(), file=runs)
    wait(Path(gate).exists)


def edit(box, number, gate="edit"):
    path = Path(f"{gate}-{number}.txt")
    box.launch_app(f"mousepad {path}", settle=60)
    begin(number, gate)
    box.act_sequence([{"op": "type", "text": f"task {number} é"}, {"op": "key", "combo": "ctrl+s"}])
    wait(lambda: path.exists() and path.stat().st_size)
    return path.read_text()


def edit_many(tasks, size):
    assert Pool(size).map(edit, range(tasks)) == [f"task {number} é" for number in range(tasks)]
    pause("edited")


def failures_of_tasks():
    def divide(box, number):
        return box.click(text="Nothing") if number is None else 6 // number

    with pytest.raises(TasksFailed, match="3 of 5 tasks") as caught:
        Pool(2).map(divide, [2, 0, None, threading.Lock(), 3], progress=False)
    three, by_zero, by_tool, unsent, two = caught.value.results
    assert (three, type(by_zero), type(by_tool), two) == (3, ZeroDivisionError, ToolFailed, 2)
    assert isinstance(unsent, TypeError)
    assert "in divide" in by_zero.__notes__[0]
    assert Pool(1).map(divide, [], progress=False) == []

    def refuse(box, _):
        raise urllib.error.ContentTooShortError("the model said no", content=None)

    # Like those of many HTTP clients, this exception cannot be unpickled. It must not pass for a lost node.
    (error,) = Pool(1).map(refuse, [1], progress=False, return_exceptions=True)
    assert "the model said no" in str(error) and not isinstance(error, Disconnected), repr(error)

    with pytest.raises(InvalidArgs, match="max_retries"):
        Pool(1, ray_options={"max_retries": 3})


def no_room():
    """Ray must know the cap. Left to the daemons, a pool's spare tasks would fail and not wait their turn."""
    with mock.patch.dict(os.environ, SANDBOXD_MAX_SANDBOXES="2"):
        with Sandbox(ray_options=ON_HEAD), Sandbox(ray_options=ON_HEAD):
            with pytest.raises(LimitsExceeded, match="No Ray node had room"):
                Sandbox(ray_options=ON_HEAD, patience=1)
            pool = Pool(1, ray_options=ON_HEAD, patience=1)
            results = pool.map(lambda box, n: n, [1, 2], progress=False, return_exceptions=True)
            assert list(map(type, results)) == [LimitsExceeded] * 2
        assert Pool(3, ray_options=ON_HEAD).map(lambda box, n: n, range(3), progress=False) == [0, 1, 2]


async def the_same_api():
    async with AsyncSandbox(screen="640x480", ray_options=ON_OTHER) as box:
        assert (await box.screenshot()).size == (640, 480)
        assert box._repr_jpeg_().startswith(b"\xff\xd8")
        with pytest.raises(ToolFailed, match="give one target"):
            await box.click()
        steps = [{"op": "launch", "command": "touch sleeping"}, {"op": "sleep", "seconds": 25}]
        holding = asyncio.create_task(box.act_sequence(steps))
        await asyncio.to_thread(wait, Path("sleeping").exists)
        holding.cancel()
        await box.clipboard(text="the screen is free")
    pause("closed")


def lose_an_actor():
    with Sandbox("actor", ray_options=ON_HEAD) as box, ThreadPoolExecutor(1) as thread:
        steps = [{"op": "launch", "command": "sh -c 'echo ran >>runs'"}, {"op": "sleep", "seconds": 25}]
        under_way = thread.submit(box.act_sequence, steps)
        pause("kill the actor")
        for attempt in (under_way.result, box.list_windows):
            with pytest.raises(Disconnected, match=r"'actor' .* was lost .* not repeated"):
                attempt()


def lose_a_node():
    with Sandbox(ray_options=ON_HEAD) as safe, Sandbox(ray_options=ON_OTHER) as doomed:
        print("kill the node", flush=True)
        results = Pool(4).map(lambda box, n: edit(box, n, "node"), range(6), return_exceptions=True)
        nodes = [Path(f"begun-node-{number}").read_text().split() for number in range(6)]
        lost = [number for number in range(6) if nodes[number] == [doomed.info.node]]
        assert lost and all(nodes[number] == [safe.info.node] for number in range(6) if number not in lost)
        for number, result in enumerate(results):
            if number in lost:
                assert isinstance(result, Disconnected) and doomed.info.node[:12] in str(result), result
            else:
                assert result == f"task {number} é"
        with pytest.raises(Disconnected, match=doomed.info.node[:12]):
            doomed.list_windows()
        assert safe.list_windows() == "[]"


def lose_the_driver():
    with Sandbox() as box:
        box.launch_app("xterm -e sleep 600", settle=60)
        print("kill the driver", flush=True)
        Pool(2).map(lambda box, n: edit(box, n, "driver"), range(2), progress=False)


if __name__ == "__main__":
    ray.init(log_to_driver=False)
    edit_many(*map(int, sys.argv[1:]))
    failures_of_tasks()
    no_room()
    asyncio.run(the_same_api())
    lose_an_actor()
    lose_a_node()
    lose_the_driver()

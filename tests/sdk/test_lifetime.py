import asyncio
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandboxd import AsyncSandbox, Sandbox
from sandboxd.errors import Disconnected, NoSuchSandbox
from tests.rig.desktops import Desktop
from tests.rig.host import alive
from tests.rig.waiting import until


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_it_dies_with_its_process(host, program):
    process = program(
        "import sandboxd; box = sandboxd.Sandbox('named');"
        "box.launch_app('xterm -e sleep 600', settle=60); print('up'); input()"
    )
    assert process.stdout.readline() == "up\n"
    desktop = Desktop(host, host.sandboxes()["named"])
    assert desktop.named("xterm")
    process.kill()
    desktop.assert_ends()


def test_a_program_that_never_closes_it_exits_quietly(host):
    code = """
import asyncio, gc, sandboxd

async def main():
    name = (await sandboxd.AsyncSandbox()).name
    gc.collect()
    print(sandboxd.Sandbox.attach(name).list_windows())

sandboxd.Sandbox()
asyncio.run(main())
"""
    done = host.run(sys.executable, "-c", code)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    until(lambda: not host.sandboxes())


def test_it_is_gone_when_its_last_user_closes(host):
    with Sandbox("twice") as first:
        desktop = Desktop(host, host.sandboxes()["twice"])
        with Sandbox("twice") as second:
            second.clipboard(text="one desktop")
        assert (first.info.created, second.info.created) == (True, False)
        assert first.clipboard() == "one desktop"
    assert not desktop.remains()


def test_attach_neither_makes_nor_ends(host):
    with pytest.raises(NoSuchSandbox):
        Sandbox.attach("theirs")
    host.cli("create", "theirs")
    with Sandbox.attach("theirs") as box:
        box.clipboard(text="still here")
        assert host.sandboxes()["theirs"]["Holders"] == []
    with Sandbox("theirs") as box:
        assert box.clipboard() == "still here"
    assert list(host.sandboxes()) == ["theirs"]


def test_a_lost_desktop_is_an_error_and_never_a_new_one(host, tmp_path):
    with Sandbox("lost") as box, ThreadPoolExecutor(1) as thread:
        steps = [{"op": "launch", "command": "touch begun"}, {"op": "sleep", "seconds": 25}]
        under_way = thread.submit(box.act_sequence, steps)
        until((tmp_path / "begun").exists)
        host.cli("stop", "lost")
        with pytest.raises(Disconnected, match="may or may not"):
            under_way.result()
        host.cli("create", "lost")
        with pytest.raises(Disconnected, match="ended"):
            box.list_windows()
    assert list(host.sandboxes()) == ["lost"]


@pytest.mark.parametrize("host", ["embedded"], indirect=True)
def test_it_outlives_the_daemon_and_repeats_nothing(host, tmp_path):
    runs = tmp_path / "runs"
    with Sandbox() as box, ThreadPoolExecutor(1) as thread:
        box.clipboard(text="before")
        steps = [{"op": "launch", "command": "sh -c 'echo ran >>runs'"}, {"op": "sleep", "seconds": 25}]
        under_way = thread.submit(box.act_sequence, steps)
        until(runs.exists)
        (daemon := host.daemon()).kill()
        with pytest.raises(Disconnected, match="not repeated"):
            under_way.result()
        until(lambda: not alive(daemon))
        assert box.clipboard() == "before"
    assert runs.read_text() == "ran\n"
    assert not host.sandboxes()


async def test_a_cancelled_start_leaves_nothing(host):
    for turns in (1, 20, 200):
        starting = asyncio.ensure_future(AsyncSandbox())
        for _ in range(turns):
            await asyncio.sleep(0)
        if not starting.cancel():
            await starting.result().close()
        await asyncio.wait([starting])
        assert not host.sandboxes()


def test_ctrl_c_stops_a_call_and_forked_children_get_their_own(program, tmp_path):
    process = program("""
import multiprocessing, signal, sandboxd
signal.signal(signal.SIGINT, signal.default_int_handler)

def child():
    try:
        box.list_windows()
    except sandboxd.SandboxdError as error:
        print(error.message)
    box.close()
    with sandboxd.Sandbox() as own:
        print(own.list_windows())

with sandboxd.Sandbox() as box:
    try:
        box.act_sequence([{"op": "launch", "command": "touch begun"}, {"op": "sleep", "seconds": 25}])
    except KeyboardInterrupt:
        box.clipboard(text="free again")
    forked = multiprocessing.get_context("fork").Process(target=child)
    forked.start()
    forked.join()
    print(box.clipboard())
""")
    until((tmp_path / "begun").exists, timeout=60)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0].splitlines() == [
        "A Sandbox object works only in the process that made it.",
        "[]",
        "free again",
    ]

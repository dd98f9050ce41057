"""The plugin on the real DeepSeek Harness runtime, with a scripted model and the real daemon."""

import base64
import io
import json
import signal

import pytest
from PIL import Image

from sandboxd.tools import catalogue
from tests.clients.node import node_env
from tests.rig.client import TIMEOUT, Client
from tests.rig.desktops import Desktop
from tests.rig.host import MANAGER, ROOT, SANDBOXD, alive
from tests.rig.waiting import until

PREFIX = "mcp__cc-computer-use__"
ON = ["cc-computer-use"]
both_hosts = pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)


class Harness:
    """An attribute that is not defined here calls the method of that name in integrations/dsh/test/harness.js."""

    def __init__(self, host):
        self.host = host
        argv = ["node", ROOT / "tests/clients/puppet.js"]
        self.client = Client(argv, host.env | node_env(host), host.cwd, revision=None)
        host.clients.append(self.client)

    def __getattr__(self, method):
        return lambda **params: self.finish(self.client.send(method, params))

    def finish(self, future):
        reply = future.result(TIMEOUT)
        assert not reply.is_error, reply.text
        return reply.result.get("value")

    def mount(self, overlap=False, **config):
        self.load(config={"command": SANDBOXD} | config, overlap=overlap)

    def session(self, name, **options):
        (self.host.cwd / name).mkdir()
        self.open(id=name, cwd=str(self.host.cwd / name), **options)
        return name

    def start(self, agent, tool, **arguments):
        return self.client.send("turn", {"id": agent, "name": PREFIX + tool, "args": arguments})

    def call(self, agent, tool, **arguments):
        turn = self.finish(self.start(agent, tool, **arguments))
        assert not turn["isError"], turn["content"]
        return turn["content"]

    def open_window(self, agent, title):
        self.call(agent, "launch_app", command=f"xterm -T {title} -e sleep 600", settle=20)

    def titles(self, agent):
        return [window["title"] for window in json.loads(self.call(agent, "list_windows")[0]["text"])]

    def start_slow_call(self, agent):
        """A call that holds the screen, once it is under way."""
        marker = self.host.cwd / "started"
        steps = [
            {"op": "launch", "command": f"touch {marker}"},
            {"op": "wait", "title_contains": "never", "timeout": 25},
        ]
        future = self.start(agent, "act_sequence", steps=steps)
        until(lambda: marker.exists() or future.done())
        assert not future.done(), future.result().result
        return future

    def desktop(self, session):
        return Desktop(self.host, self.host.sandboxes()[f"dsh:{session}"])


@pytest.fixture
def harness(host):
    harness = Harness(host)
    yield harness
    if harness.client.process.poll() is None:
        assert harness.errors() == []


def test_the_plugins_own_tests(host):
    done = host.run("npm", "test", env=node_env(host), cwd=ROOT / "integrations/dsh", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "pass 0" not in done.stdout


@both_hosts
def test_each_root_session_has_a_desktop_that_its_subagents_share(harness, host):
    harness.mount()
    a, b = harness.session("a"), harness.session("b")
    assert harness.turn(id=a)["tools"] == sorted(PREFIX + name for name in catalogue.TOOLS)
    assert host.sandboxes() == {}

    harness.open_window(a, "of-a")
    assert harness.titles(b) == []
    child = harness.delegate(id=a)
    grandchild = harness.delegate(id=child)
    assert harness.titles(child) == harness.titles(grandchild) == ["of-a"]

    sandboxes = host.sandboxes()
    assert {name: (box["Workspace"], box["Holders"]) for name, box in sandboxes.items()} == {
        f"dsh:{name}": (str(host.cwd / name), [harness.client.process.pid]) for name in (a, b)
    }
    assert sandboxes["dsh:a"]["Display"] != sandboxes["dsh:b"]["Display"]

    harness.close(id=grandchild)
    harness.close(id=child)
    assert harness.titles(a) == ["of-a"]
    desktop = harness.desktop(a)
    harness.close(id=a)
    desktop.assert_ends()
    assert list(host.sandboxes()) == ["dsh:b"]


def test_a_fork_gets_a_new_desktop_and_is_told_so(harness):
    harness.mount()
    harness.open_window(harness.session("a"), "of-a")
    fork = harness.session("fork", forkOf="a")
    assert harness.titles(harness.delegate(id=fork)) == []
    assert "This is a new one" in harness.call(fork, "list_windows")[0]["text"]
    assert (harness.titles(fork), harness.titles("a")) == ([], ["of-a"])


def test_images_go_to_models_that_take_them(harness):
    harness.mount(env={"SANDBOXD_SCREEN": "800x600"})
    blocks = harness.call(harness.session("seeing", model="vision"), "screenshot")
    (attachment,) = (block["attachment"] for block in blocks if block["type"] == "image")
    stored = base64.b64decode(harness.images()[int(attachment["attachmentId"])])
    assert Image.open(io.BytesIO(stored)).size == (800, 600)

    (note,) = harness.call(harness.session("reading"), "screenshot")
    assert "takes only text" in note["text"] and "get_ui_tree" in note["text"]


def test_unchecking_a_workspace_releases_its_desktop(harness, host):
    harness.mount()
    harness.addPolicy()
    a, b = harness.session("a"), harness.session("b")
    refused = harness.finish(harness.start(a, "list_windows"))
    assert (refused["tools"], refused["isError"], host.sandboxes()) == ([], True, {})

    for name in (a, b):
        harness.select(workspace=str(host.cwd / name), selected=ON)
        assert harness.titles(name) == [], "a refused call is no earlier desktop"
        harness.open_window(name, name)
    desktop = harness.desktop(a)
    harness.select(workspace=str(host.cwd / a), selected=[])
    desktop.assert_ends()
    assert harness.turn(id=a)["tools"] == []
    assert harness.titles(b) == [b]

    harness.select(workspace=str(host.cwd / a), selected=ON)
    assert "previous desktop is gone" in harness.call(a, "list_windows")[0]["text"]


def test_a_reload_keeps_desktops_and_a_removal_releases_them(harness):
    harness.mount()
    a, b = harness.session("a"), harness.session("b")
    for name in (a, b):
        harness.open_window(name, name)
    first, second = harness.desktop(a), harness.desktop(b)
    for overlap in (False, True):
        harness.mount(overlap, lingerMs=0)
        assert harness.titles(a) == [a]
        assert len(harness.turn(id=a)["tools"]) == len(catalogue.TOOLS)
    harness.close(id=b)
    second.assert_ends()
    harness.unload()
    first.assert_ends(2)


@both_hosts
def test_killing_the_harness_reclaims_every_desktop(harness):
    harness.mount(lingerMs=0)
    for name in "ab":
        harness.open_window(harness.session(name), name)
    desktops = [harness.desktop(name) for name in "ab"]
    harness.client.kill()
    for desktop in desktops:
        desktop.assert_ends(1)


def test_a_restarted_harness_finds_its_desktop(harness, host):
    harness.mount(lingerMs=90_000)
    harness.open_window(harness.session("a"), "kept")
    harness.client.process.stdin.close()
    assert harness.client.process.wait(TIMEOUT) == 0, "idle connections must not keep the harness running"
    again = Harness(host)
    again.mount()
    again.open(id="a", cwd=str(host.cwd))
    assert again.titles("a") == ["kept"]


def test_a_cancelled_or_overdue_call_frees_the_screen(harness):
    harness.mount()
    a, b = harness.session("a"), harness.session("b")
    slow = harness.start_slow_call(a)
    assert harness.titles(b) == [] and not slow.done()
    harness.cancel(id=a)
    harness.finish(slow)
    harness.call(a, "press_key", combo="shift")

    harness.mount(toolCallTimeoutMs=300)
    steps = [{"op": "wait", "title_contains": "never", "timeout": 25}]
    overdue = harness.finish(harness.start(a, "act_sequence", steps=steps))
    assert overdue["isError"] and "cancelled after 0.3 s" in overdue["content"][0]["text"]
    harness.mount()
    harness.call(a, "press_key", combo="shift")


@both_hosts
def test_the_desktop_is_found_again_after_the_daemon_dies(harness, host):
    harness.mount()
    a = harness.session("a")
    harness.open_window(a, "kept")
    slow = harness.start_slow_call(a)
    family = host.daemon_family()
    host.daemon().send_signal(signal.SIGKILL)
    lost = harness.finish(slow)
    assert lost["isError"] and "not repeated" in lost["content"][0]["text"]
    until(lambda: not any(map(alive, family)))
    assert harness.titles(a) == ["kept"]

    host.busctl("call", *MANAGER, "TerminateSandbox", "s", "dsh:a")
    assert "previous desktop is gone (reason: " in harness.call(a, "list_windows")[0]["text"]
    desktop = harness.desktop(a)
    harness.close(id=a)
    desktop.assert_ends()


def test_a_missing_program_is_logged_and_the_harness_goes_on(host):
    harness = Harness(host)
    harness.mount(command="no-such-sandboxd")
    assert harness.turn(id=harness.session("a"))["tools"] == []
    assert "sandboxd setup dsh" in harness.errors()[0]

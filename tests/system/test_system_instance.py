"""The system instance, under a real system manager, bus and logind."""

import json

import pytest

from tests.rig.host import MANAGER, NAME, PATH
from tests.rig.waiting import until
from tests.system.conftest import UIDS

pytestmark = [pytest.mark.root, pytest.mark.root_only]

# Speaks MCP's framing, so that the rig's client can drive it: `call` makes a D-Bus call, and signals are notifications.
BUS_CLIENT = f"""
import asyncio, json, os, sys
from dbus_fast import MessageType
from sandboxd.daemon.client import Supervisor
from sandboxd.system.bus import ask_bus

def say(**message):
    print(json.dumps({{"jsonrpc": "2.0", **message}}, default=lambda variant: variant.value), flush=True)

def hear(message):
    if message.message_type is MessageType.SIGNAL and message.path.startswith("{PATH}"):
        say(method=message.member, params=message.body)

async def main():
    async with Supervisor.connect(system=True) as supervisor:
        supervisor.bus.add_message_handler(hear)
        await ask_bus(supervisor.bus, "AddMatch", "s", "type='signal'")
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            value = await getattr(supervisor, request["method"])(*request["params"].get("arguments", ()))
            say(id=request["id"], result={{"value": value, "pid": os.getpid()}})

asyncio.run(main())
"""


def enable(machine):
    machine.run("root", "systemctl", "enable", "--now", "sandboxd-system")


def on_bus(machine, user):
    client = machine.connect(user, "python", "-c", BUS_CLIENT, revision=None)
    ask(client, "sandboxes")
    return client


def ask(client, method, *arguments):
    return client.request(method, {"arguments": arguments}).result


def heard(client, member):
    return [message["params"][0] for message in client.unsolicited if message["method"] == member]


def refusal(machine, user, *argv):
    done = machine.run(user, *argv, check=False)
    assert done.returncode, done.stdout
    return done.stderr


def test_each_user_gets_sandboxes_that_run_as_them_and_reaches_no_others(machine):
    assert "not running" in refusal(machine, "alice", "sandboxd", "list", "--system")
    enable(machine)
    listeners = {user: on_bus(machine, user) for user in ("alice", "bob", "root")}
    for user, name in (("alice", "web"), ("alice", "diary"), ("bob", "web")):
        ask(listeners[user], "create", name, {})

    everything = machine.sandboxes("root")
    assert set(everything) == {"alice/web", "alice/diary", "bob/web"}
    assert set(machine.sandboxes("bob")) == {"web"}
    for name, sandbox in everything.items():
        user, _, own_name = name.partition("/")
        assert (machine.root / f"proc/{sandbox['leader']}").stat().st_uid == UIDS[user]
        cgroup = (machine.root / f"proc/{sandbox['leader']}/cgroup").read_text()
        assert f"user@{UIDS[user]}.service/sandboxd.slice/{sandbox['unit']}" in cgroup
        assert ask(listeners[user], "sandbox", own_name)["value"]["Leader"] == sandbox["leader"]
    assert machine.cli("bob", "exec", "web", "--", "id", "-un").stdout == "bob\n"

    diary = everything["alice/diary"]
    for name in ("diary", "alice/diary"):
        for member in ("GetSandbox", "TerminateSandbox"):
            assert "no sandbox" in refusal(machine, "bob", "busctl", "call", *MANAGER, member, "s", name)
    by_pid = ("busctl", "call", *MANAGER, "GetSandboxByPID", "u", str(diary["leader"]))
    assert "no sandbox" in refusal(machine, "bob", *by_pid)
    for label in ("diary", "alice_2fdiary"):
        target = (NAME, f"{PATH}/sandbox/{label}", f"{NAME}.Sandbox")
        refusal(machine, "bob", "busctl", "get-property", *target, "Home")
        refusal(machine, "bob", "busctl", "call", *target, "GetEnvironment")
        refusal(machine, "bob", "busctl", "call", *target, "Terminate")
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    assert "Permission denied" in refusal(machine, "bob", "python", "-c", connect, diary["mcp_socket"])
    refusal(machine, "bob", "env", f"DISPLAY={diary['display']}", "xdpyinfo")
    bus = ("org.freedesktop.DBus", "/", "org.freedesktop.DBus")
    queue = machine.run("bob", "busctl", "-j", "call", *bus, "ListQueuedOwners", "s", f"{NAME}.Delegate")
    (daemons,) = json.loads(queue.stdout)["data"]
    assert len(daemons) == 2
    for user in ("bob", "root"):
        for daemon in daemons:
            refusal(
                machine, user, "busctl", "call", daemon, *MANAGER[1:], "TerminateSandbox", "ss", "web", ":1.0"
            )
    assert set(machine.sandboxes("alice")) == {"web", "diary"}

    assert "alice_2fdiary" in machine.run("root", *by_pid).stdout
    assert "sandbox/alice_2fdiary" in machine.run("root", "busctl", "tree", NAME).stdout
    assert "SandboxesMax" in machine.run("root", "busctl", "introspect", NAME, PATH).stdout
    assert "alice/diary" in machine.run("root", "busctl", "get-property", *target, "Name").stdout
    assert "no desktop as root" in refusal(machine, "root", "sandboxd", "create", "--system", "mine")
    assert "Access denied" in refusal(machine, "service", "busctl", "call", *MANAGER, "ListSandboxes")
    inside = ("busctl", "--system", "call", *MANAGER, "ListSandboxes")
    assert "No such file" in refusal(machine, "bob", "sandboxd", "exec", "--system", "web", "--", *inside)

    assert "alice/diary" in machine.cli("root", "status", "alice/di").stdout
    machine.cli("root", "stop", "alice/diary")
    machine.cli("bob", "stop", "--all")
    assert set(machine.sandboxes("root")) == {"alice/web"}
    for listener in listeners.values():
        ask(listener, "sandboxes")
    assert {
        user: (heard(each, "SandboxNew"), heard(each, "SandboxRemoved")) for user, each in listeners.items()
    } == {
        "alice": (["web", "diary"], ["diary"]),
        "bob": (["web"], ["web"]),
        "root": (["alice/web", "alice/diary", "bob/web"], ["alice/diary", "bob/web"]),
    }
    assert "diary" not in json.dumps(listeners["bob"].unsolicited)


def test_the_cap_spans_users_and_mcp_and_restarts(machine):
    machine.write("/etc/sandboxd/config.toml", "max_sandboxes = 2\n")
    enable(machine)
    alice = on_bus(machine, "alice")
    holder = ask(alice, "acquire", "held", {"LingerUSec": 0})["pid"]
    assert ask(alice, "sandbox", "held")["value"]["Holders"] == [holder]
    # With no flag and no session, an MCP client gets its user's manager through the system instance.
    bob = machine.connect("bob", "sandboxd", "mcp", "--sandbox", "first")
    assert bob.call("screenshot").images
    assert machine.sandboxes("root")["bob/first"]["unit"]

    daemons = set(machine.run("root", "pgrep", "--full", "sandboxd daemon$").stdout.split())
    machine.run("root", "/run/checkout/packaging/restart-daemons")
    restarted = set(machine.run("root", "pgrep", "--full", "sandboxd daemon$").stdout.split())
    assert len(restarted - daemons) == 2
    machine.run("root", "systemctl", "restart", "sandboxd-system")
    machine.run(
        "bob", "env", f"XDG_RUNTIME_DIR=/run/user/{UIDS['bob']}", "systemctl", "--user", "stop", "sandboxd"
    )
    assert set(machine.sandboxes("bob")) == {"first"}
    assert not ask(alice, "acquire", "held", {})["value"]
    assert "All 2 sandboxes of this machine" in refusal(
        machine, "alice", "sandboxd", "create", "--system", "x"
    )
    second = machine.connect("bob", "sandboxd", "mcp", "--sandbox", "second")
    assert "All 2 sandboxes of this machine" in second.try_call("screenshot").text

    alice.close()
    until(lambda: set(machine.sandboxes("root")) == {"bob/first"})
    assert second.call("screenshot").images


def test_a_logout_or_a_hung_daemon_harms_no_sandbox(machine):
    enable(machine)
    machine.cli("alice", "create", "work")
    leader = machine.sandboxes("alice")["work"]["leader"]

    login = ("systemd-run", "--wait", "--pipe", "--uid=alice", "--property=PAMName=login")
    session = machine.run("root", *login, "printenv", "XDG_SESSION_ID").stdout.strip()
    until(lambda: machine.run("root", "loginctl", "show-session", session, check=False).returncode)
    assert machine.run("root", "systemctl", "is-active", f"user@{UIDS['alice']}").stdout == "active\n"
    assert machine.sandboxes("alice")["work"]["leader"] == leader

    as_alice = ("alice", "env", f"XDG_RUNTIME_DIR=/run/user/{UIDS['alice']}", "systemctl", "--user")
    machine.run(*as_alice, "kill", "--signal=STOP", "sandboxd")
    flood = "for i in $(seq 150); do busctl --expect-reply=no call $0 $1 $2 ListSandboxes; done"
    machine.run("alice", "sh", "-c", flood, *MANAGER)
    machine.cli("bob", "create", "other")
    assert set(machine.sandboxes("root")) == {"bob/other"}
    machine.run(*as_alice, "kill", "--signal=CONT", "sandboxd")
    assert machine.sandboxes("alice")["work"]["leader"] == leader

    machine.run("root", "systemctl", "stop", f"sandboxd-user@{UIDS['alice']}")
    until(lambda: not (machine.root / f"proc/{leader}").exists())
    assert set(machine.sandboxes("root")) == {"bob/other"}
    assert not machine.sandboxes("alice")

"""The D-Bus API, through a client library that the daemon does not use."""

import asyncio
import os
from xml.etree import ElementTree

import pytest
from dbus_next import DBusError, Variant
from dbus_next.aio import MessageBus

from tests.rig.desktops import Desktop, titles
from tests.rig.host import NAME, PATH, ROOT
from tests.rig.waiting import until

INVALID_ARGS = "org.freedesktop.DBus.Error.InvalidArgs"


class Api:
    def __init__(self, bus):
        self.bus = bus

    async def interface(self, path, name):
        return self.bus.get_proxy_object(NAME, path, await self.bus.introspect(NAME, path)).get_interface(
            name
        )

    async def sandbox(self, path):
        return await self.interface(path, f"{NAME}.Sandbox")


@pytest.fixture
async def api(host):
    api = Api(await MessageBus(bus_address=host.bus_address()).connect())
    api.manager = await api.interface(PATH, f"{NAME}.Manager")
    yield api
    api.bus.disconnect()
    await api.bus.wait_for_disconnect()
    # dbus-next shuts its socket down, but never closes it.
    api.bus._stream.close()
    api.bus._sock.close()


async def refusal(call):
    with pytest.raises(DBusError) as caught:
        await call
    return caught.value.type, caught.value.text


def members(xml, interface):
    node = ElementTree.fromstring(xml).find(f"interface[@name='{interface}']")
    return {
        (each.tag, each.get("name"), each.get("type"), each.get("access")): [
            (arg.get("type"), arg.get("direction", "out")) for arg in each.findall("arg")
        ]
        for each in node
        if each.tag != "annotation"
    }


async def test_the_xml_is_what_the_daemon_serves(api):
    contract = (ROOT / f"dbus/{NAME}.xml").read_text()
    path = await api.manager.call_create_sandbox("described", {})
    for where, interface in ((PATH, f"{NAME}.Manager"), (path, f"{NAME}.Sandbox")):
        live = (await api.bus.introspect(NAME, where)).tostring()
        assert members(live, interface) == members(contract, interface)


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
async def test_a_sandboxs_whole_life(host, api, tmp_path):
    events = asyncio.Queue()
    api.manager.on_sandbox_new(lambda name, path: events.put_nowait(("new", name, path)))
    api.manager.on_sandbox_removed(lambda name, path, result: events.put_nowait((result, name, path)))
    objects = await api.interface(PATH, "org.freedesktop.DBus.ObjectManager")
    objects.on_interfaces_removed(lambda path, _: events.put_nowait(("unexported", "one", path)))

    options = {"Screen": Variant("s", "800x600"), "Workspace": Variant("s", str(tmp_path))}
    path = await api.manager.call_create_sandbox("one", options)
    sandbox = await api.sandbox(path)
    display = await sandbox.get_display()
    assert await api.manager.call_list_sandboxes() == [["one", "running", display, path]]
    assert (await sandbox.get_width(), await sandbox.get_height()) == (800, 600)
    assert await sandbox.get_workspace() == str(tmp_path)
    assert f"DISPLAY={display}" in await sandbox.call_get_environment()
    assert await api.manager.call_get_sandbox("one") == path
    assert list(await objects.call_get_managed_objects()) == [path]
    desktop = Desktop(host, host.sandboxes()["one"])
    assert await api.manager.call_get_sandbox_by_pid(desktop.named("i3")[0].pid) == path
    assert (await refusal(api.manager.call_get_sandbox_by_pid(0)))[0] == f"{NAME}.NoSuchSandbox"
    assert (await refusal(api.manager.call_create_sandbox("one", {})))[0] == f"{NAME}.SandboxExists"

    changes = asyncio.Queue()
    properties = await api.interface(path, "org.freedesktop.DBus.Properties")
    properties.on_properties_changed(lambda _, changed, __: changes.put_nowait(changed))
    assert await api.manager.call_acquire_sandbox("one", {}) == [path, False]
    assert (await changes.get())["Holders"].value == [os.getpid()]

    await sandbox.call_terminate()
    assert desktop.remains() == []
    assert [await events.get() for _ in range(3)] == [
        (event, "one", path) for event in ("new", "unexported", "terminated")
    ]
    assert (await refusal(api.manager.call_terminate_sandbox("one")))[0] == f"{NAME}.NoSuchSandbox"


async def test_acquiring_is_atomic(api):
    replies = await asyncio.gather(*(api.manager.call_acquire_sandbox("contested", {}) for _ in range(8)))
    assert sorted(created for _, created in replies) == [False] * 7 + [True]
    await api.manager.call_release_sandbox("contested")
    assert await api.manager.call_list_sandboxes() == []


async def test_a_sandbox_can_be_terminated_while_it_starts(host, api):
    creating = asyncio.ensure_future(api.manager.call_create_sandbox("hasty", {}))
    while not await api.manager.call_list_sandboxes():
        pass
    await api.manager.call_terminate_sandbox("hasty")
    await asyncio.gather(creating, return_exceptions=True)
    assert host.scopes() + host.runtime_files() == []


@pytest.mark.parametrize(
    "name", ["../x", "a \"b\" 'c' `d`", "${HOME} $(id) %h %%", "桌面 🖥", "-r", "..", "名" * 200]
)
async def test_a_name_stays_text(host, api, name):
    path = await api.manager.call_create_sandbox(name, {})
    assert await (await api.sandbox(path)).get_name() == name
    found = host.sandboxes()[name]
    assert os.path.dirname(found["Home"]) == f"{host.home}/.local/share/sandboxd/homes"
    assert name in host.run("systemctl", "--user", "show", "-P", "Description", found["Unit"]).stdout
    assert titles(host.connect(f"--sandbox={name}")) == []
    host.cli("stop", "--", name)
    until(lambda: not os.path.exists(found["Home"]))


async def test_unusable_names_and_options_are_refused_with_the_reason(host, api):
    daemon = host.daemon()
    for name, options, reason in [
        ("", {}, "1 to 200 characters"),
        ("  ", {}, "1 to 200 characters"),
        ("x" * 10_000, {}, "not 10000"),
        ("two\nlines", {}, "line breaks"),
        ("\x1b[2J", {}, "control characters"),
        ("a", {"Memory": Variant("t", 1)}, "MemoryMax"),
        ("a", {"MemoryMax": Variant("s", "1G")}, "has the type 't'"),
        ("a", {"TasksMax": Variant("t", 0)}, "greater than 0"),
        ("a", {"Screen": Variant("s", "99999x1")}, "WIDTHxHEIGHT"),
        ("a", {"Backend": Variant("s", "wayland")}, "xvfb"),
        ("a", {"Workspace": Variant("s", "relative")}, "absolute"),
        ("a", {"Environment": Variant("as", ["NOVALUE"])}, "NAME=VALUE"),
        ("a", {"Environment": Variant("as", ["LANG=" + "x" * 99_999])}, "Pass on fewer"),
        ("a", {"Environment": Variant("as", ["CC_CU_DISPLAY_MODE=Real"])}, "never drives your own screen"),
        ("a", {"Profile": Variant("s", "a\tb")}, "profile's name"),
    ]:
        kind, text = await refusal(api.manager.call_create_sandbox(name, options))
        assert (kind, reason in text, len(text) < 600) == (INVALID_ARGS, True, True), text
    assert host.daemon() == daemon
    assert host.runtime_files() == []

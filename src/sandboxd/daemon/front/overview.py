"""What root sees: the sandboxes of every user, each named USER/NAME."""

import asyncio
import logging
import re
from typing import Any

from dbus_fast import DBusError, ErrorType, Message, SignatureType, Variant
from dbus_fast.introspection import Node

from sandboxd import __version__, paths
from sandboxd.daemon import api
from sandboxd.daemon.front.link import Link
from sandboxd.daemon.front.users import Users
from sandboxd.errors import InvalidArgs, NoSuchSandbox
from sandboxd.system import bus as dbus

Answer = tuple[str, list[Any]]
"""A reply's signature and values."""

_SANDBOXES = api.sandbox_path("")
_SURVEY_DEADLINE = 5.0
_SURVEYS = {"ListSandboxes": "a(ssso)", "GetManagedObjects": "a{oa{sa{sv}}}", "GetSandboxByPID": "o"}

log = logging.getLogger(__name__)


class Overview:
    def __init__(self, users: Users) -> None:
        self._users = users
        self._contract = Node.parse((paths.DATA / f"{api.BUS_NAME}.xml").read_text())

    async def answer(self, call: Message, deadline: float) -> Answer:
        path, body = call.path or "", call.body
        if path.startswith(_SANDBOXES):
            link, name = self._owner(_name_at(path))
            return await _ask(link, call, api.sandbox_path(name), body, deadline)
        if call.member == "Introspect":
            return "s", [self._describe(path)]
        if path != api.MANAGER_PATH:
            raise DBusError(ErrorType.UNKNOWN_OBJECT, f"There is no object at {path:.300}.")
        if call.interface == dbus.PROPERTIES:
            return self._properties(call)
        if call.member in _SURVEYS:
            return await self._survey(call, _SURVEYS[call.member])
        if call.member in ("CreateSandbox", "AcquireSandbox"):
            raise InvalidArgs("The system instance runs no desktop as root.", "Ask as an ordinary user.")
        if not call.signature.startswith("s"):
            raise DBusError(ErrorType.UNKNOWN_METHOD, f"There is no method {call.member}({call.signature}).")
        link, name = self._owner(body[0])
        return await _ask(link, call, path, [name, *body[1:]], deadline)

    def _owner(self, full_name: str) -> tuple[Link, str]:
        user, _, name = full_name.partition("/")
        for link in self._users.by_uid.values():
            if link.user == user and name:
                return link, name
        raise NoSuchSandbox(
            f"There is no sandbox named {full_name!r:.300}.",
            "`sandboxd list --system` shows them, as USER/NAME.",
        )

    async def _survey(self, call: Message, signature: str) -> Answer:
        async def part(link: Link) -> Any:
            try:
                given, values = await _ask(link, call, api.MANAGER_PATH, call.body, _SURVEY_DEADLINE)
            except DBusError as error:
                if not isinstance(api.from_bus(error), NoSuchSandbox):
                    log.warning("%s leaves out the sandboxes of %s: %r", call.member, link.user, error.text)
                return None
            return values[0] if given == signature else None

        parts = list(filter(None, await asyncio.gather(*map(part, self._users.by_uid.values()))))
        if signature == "a(ssso)":
            return signature, [[row for rows in parts for row in rows]]
        if signature != "o":
            return signature, [{path: faces for objects in parts for path, faces in objects.items()}]
        if not parts:
            raise NoSuchSandbox("That process is in no sandbox.")
        return signature, parts[:1]

    def _properties(self, call: Message) -> Answer:
        values = {
            "Version": Variant("s", __version__),
            "McpSocket": Variant("s", ""),
            "SandboxesMax": Variant("u", self._users.maximum),
        }
        match call.member, call.body:
            case "GetAll", [interface]:
                return "a{sv}", [values if interface == api.MANAGER else {}]
            case "Get", [api.MANAGER, str(name)] if name in values:
                return "v", [values[name]]
        raise DBusError(ErrorType.UNKNOWN_PROPERTY, f"The read-only properties are {', '.join(values)}.")

    def _describe(self, path: str) -> str:
        node = Node.default(path)
        if path == api.MANAGER_PATH:
            node.interfaces += [each for each in self._contract.interfaces if each.name == api.MANAGER]
        links = self._users.by_uid.values()
        objects = [api.sandbox_path(f"{link.user}/{name}") for link in links for name in link.names]
        above = path.rstrip("/") + "/"
        below = (each.removeprefix(above) for each in (api.MANAGER_PATH, *objects) if each.startswith(above))
        node.nodes = [Node(name, is_root=False) for name in sorted({each.split("/")[0] for each in below})]
        return node.tostring()


def qualified_path(path: str, user: str) -> str:
    return api.sandbox_path(f"{user}/{_name_at(path)}") if path.startswith(_SANDBOXES) else path


def qualified_values(types: list[SignatureType], values: list[Any], user: str) -> list[Any]:
    """The values of a message or struct. In this API, a string that leads a sandbox's path is its name."""
    changed = [_qualified(kind, value, user) for kind, value in zip(types, values, strict=True)]
    tokens = [kind.token for kind in types]
    if tokens[:1] == ["s"] and "o" in tokens:
        changed[0] = f"{user}/{values[0]}"
    return changed


def _qualified(kind: SignatureType, value: Any, user: str) -> Any:
    if kind.token == "o":
        return qualified_path(value, user)
    if kind.token == "(":
        return qualified_values(kind.children, value, user)
    if kind.signature == "a{sv}" and "Name" in value:
        return value | {"Name": _qualified_name(value["Name"], user)}
    if kind.signature.startswith("a{"):
        keys, items = kind.children[0].children
        return {_qualified(keys, key, user): _qualified(items, item, user) for key, item in value.items()}
    if kind.token == "a" and isinstance(value, list):
        return [_qualified(kind.children[0], item, user) for item in value]
    return value


def _qualified_name(name: Variant, user: str) -> Variant:
    return Variant("s", f"{user}/{name.value}")


def _name_at(path: str) -> str:
    label = path.removeprefix(_SANDBOXES).encode()
    return re.sub(rb"_([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), label).decode(
        errors="replace"
    )


async def _ask(link: Link, call: Message, path: str, body: list[Any], deadline: float) -> Answer:
    reply = await link.forward(call, path, body, deadline)
    if (call.member, body, reply.signature) == ("Get", [api.SANDBOX, "Name"], "v"):
        return "v", [_qualified_name(reply.body[0], link.user)]
    if (call.member, reply.signature) == ("Introspect", "s"):
        return "s", [reply.body[0].replace(f'"{path}"', f'"{call.path}"')]
    if (call.member, reply.signature) == ("FindSandbox", "s"):
        return "s", [f"{link.user}/{reply.body[0]}"]
    return reply.signature, qualified_values(reply.signature_tree.types, reply.body, link.user)

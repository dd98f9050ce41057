"""The users' daemons that have joined the front, and starting one that has not."""

import asyncio
import contextlib
import os
import pwd
from collections import defaultdict

from dbus_fast import DBusError, ErrorType
from dbus_fast.aio import MessageBus

from sandboxd.daemon.front import protocol
from sandboxd.daemon.front.link import Link
from sandboxd.errors import LimitsExceeded, StartFailed
from sandboxd.system import bus as dbus
from sandboxd.system.systemd import Systemd

_ROLL_CALL_DEADLINE = 3.0
_NO_SHELLS = ("nologin", "false")


class SystemManager(Systemd):
    async def start_or_reload(self, unit: str) -> str:
        return await self._job(unit, "ReloadOrRestartUnit", "ss", "replace")


class Users:
    def __init__(self, bus: MessageBus, systemd: SystemManager, maximum: int) -> None:
        self.maximum = maximum
        self.by_address: dict[str, Link] = {}
        self.by_uid: dict[int, Link] = {}
        self._bus = bus
        self._systemd = systemd
        self._starting: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._arrivals = asyncio.Condition()

    async def uid_of(self, address: str) -> int:
        (uid,) = await dbus.ask_bus(self._bus, "GetConnectionUnixUser", "s", address)
        return int(uid)

    async def roll_call(self) -> None:
        """Wait for the daemons that ran before us. Each joins before it answers a ping."""
        with contextlib.suppress(DBusError):
            (addresses,) = await dbus.ask_bus(self._bus, "ListQueuedOwners", "s", protocol.DELEGATE)
            ping = ("/", "org.freedesktop.DBus.Peer", "Ping")
            pings = (dbus.call(self._bus, each, *ping, timeout=_ROLL_CALL_DEADLINE) for each in addresses)
            await asyncio.gather(*pings, return_exceptions=True)

    def add(self, address: str, names: list[str]) -> Link:
        """The link follows its daemon's signals from now on, and serves once it is identified."""
        self.remove(address)
        link = self.by_address[address] = Link(self._bus, address, names)
        return link

    async def identify(self, link: Link) -> None:
        with contextlib.suppress(DBusError):
            link.uid = await self.uid_of(link.address)
        if link.uid is None or self.by_address.get(link.address) is not link:
            return
        link.user = str(link.uid)
        with contextlib.suppress(KeyError):
            link.user = pwd.getpwuid(link.uid).pw_name
        if earlier := self.by_uid.get(link.uid):
            self.remove(earlier.address)
        self.by_uid[link.uid] = link
        async with self._arrivals:
            self._arrivals.notify_all()

    def remove(self, address: str) -> None:
        link = self.by_address.pop(address, None)
        if link and link.uid is not None and self.by_uid.get(link.uid) is link:
            del self.by_uid[link.uid]

    def admit(self, address: str, name: str) -> None:
        link = self.by_address.get(address)
        if link is None:
            raise DBusError(ErrorType.ACCESS_DENIED, "Only a daemon that has joined can ask this.")
        link.names.discard(name)
        if sum(len(each.names) for each in self.by_address.values()) >= self.maximum:
            raise LimitsExceeded(
                f"All {self.maximum} sandboxes of this machine are taken, {len(link.names)} of them by you.",
                "Stop one, or have max_sandboxes raised in /etc/sandboxd/config.toml.",
            )
        link.names.add(name)

    async def reach(self, uid: int) -> Link:
        """The link to a user's daemon. Starts the user's manager and daemon if need be."""
        async with self._starting[uid]:
            if uid not in self.by_uid:
                await self._start(uid)
            return self.by_uid[uid]

    async def _start(self, uid: int) -> None:
        _check_may_log_in(uid)
        unit = f"sandboxd-user@{uid}.service"
        try:
            result = await self._systemd.start_or_reload(unit)
            if result == "done":
                async with asyncio.timeout(dbus.DEADLINE), self._arrivals:
                    await self._arrivals.wait_for(lambda: uid in self.by_uid)
                return
        except (DBusError, TimeoutError) as error:
            result = str(error) or "no answer"
        raise StartFailed(f"Your daemon did not start: {unit}: {result}.", f"See `journalctl -u {unit}`.")


def _check_may_log_in(uid: int) -> None:
    """A confined service must not come by an unconfined user manager."""
    with contextlib.suppress(KeyError):
        if os.path.basename(pwd.getpwuid(uid).pw_shell) not in _NO_SHELLS:
            return
    raise DBusError(
        ErrorType.ACCESS_DENIED,
        f"The system instance serves only accounts with a login shell, and uid {uid} has none.",
    )

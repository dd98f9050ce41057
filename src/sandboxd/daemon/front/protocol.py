"""What the front and the users' daemons say to each other, on the system bus.

A daemon sends the signal `Joined(as names)` whenever it finds a front, calls `Admit(s name)` before it starts
a sandbox, and addresses the API's signals to the front alone. The front passes each call on with the caller's
bus name as one more argument.
"""

from dbus_fast import Message

from sandboxd.daemon import api

SOCKET = "/run/dbus/system_bus_socket"
ADDRESS = f"unix:path={SOCKET}"

DELEGATE = f"{api.BUS_NAME}.Delegate"
"""The interface of this protocol. The daemons also queue for a bus name like it, which the bus policy needs."""

OWNER_CHANGES = "sender='org.freedesktop.DBus',member='NameOwnerChanged'"


def is_owner_change(message: Message) -> bool:
    return message.sender == "org.freedesktop.DBus" and message.member == "NameOwnerChanged"

"""What a sandbox offers the person who supervises it: a view, a takeover, a timeline and a recording."""

import asyncio
import base64
from collections.abc import Callable, Mapping
from typing import Any

from sandboxd.computer.camera import encode
from sandboxd.computer.computer import Computer
from sandboxd.leader.aims import Aims
from sandboxd.leader.presence import Presence
from sandboxd.leader.recording import Recorder
from sandboxd.leader.redaction import Redactor
from sandboxd.leader.spec import Spec
from sandboxd.leader.timeline import Entry, Timeline
from sandboxd.leader.turns import Turns
from sandboxd.leader.vnc import Vnc
from sandboxd.model import Reply
from sandboxd.paths import SandboxPaths
from sandboxd.system import rpc
from sandboxd.tools import dispatch
from sandboxd.tools.catalogue import TOOLS

_TITLE_LENGTH, _ERROR_LENGTH = 120, 160
_MAY_HAVE_CHANGED = "The screen may have changed: read it again before you act."
_INTERRUPTED = "A person took over this desktop during this call, which may be partly done."


class Supervision:
    def __init__(self, spec: Spec, paths: SandboxPaths, report: Callable[[dict[str, Any]], None]) -> None:
        """Call this before confinement. `report` hands changes of the sandbox's status to its keeper."""
        self.on_use: Callable[[], None] = lambda: None
        """Called when a person has used the desktop."""
        self._report = report
        self._view = Vnc(paths.view_socket, f"{spec.identity.name} (view only)")
        self._control = Vnc(paths.control_socket, f"{spec.identity.name} (your turn)")
        self._recorder = Recorder(spec.identity) if spec.settings.record else None
        self._timeline = Timeline()
        self._redactor = Redactor()
        self._handing = asyncio.Lock()

    async def start(self, computer: Computer, backend: str) -> None:
        self._computer = computer
        self._aims = Aims(computer.refs, self._redactor)
        session, patience = computer.session, computer.session.settings.wait_user
        presence = Presence(computer.x.connection, self._used) if backend == "xephyr" and patience else None
        self._turns = Turns(presence, patience)
        computer.gate = self._turns.gate
        await self._view.serve(session, lambda: True, input_to=None)
        await self._control.serve(
            session, lambda: self.taken_over and not self._handing.locked(), input_to=computer.x
        )
        if recorder := self._recorder:
            recorder.start(computer.x)
            # What a person types, they do not expect to be filmed.
            self._timeline.on_finish = lambda entry: recorder.add(entry, not self.taken_over)
            self._report({"recording": str(recorder.folder)})
        self._timeline.note(f"The desktop is up on display {session.display}.")

    async def finish(self) -> None:
        if self._recorder:
            await self._recorder.flush()

    @property
    def taken_over(self) -> bool:
        return self._turns.taken_over

    def handlers(self) -> dict[str, rpc.Handler]:
        return {
            "take_over": self._take_over,
            "hand_back": self._hand_back,
            "windows": self._windows,
            "timeline": self._entries,
            "frame": self._frame,
        }

    async def call(self, tool: str, arguments: Mapping[str, Any], progress: rpc.Progress) -> Reply:
        """Run a tool if it is the agent's turn, and enter it in the timeline."""
        entry = self._timeline.begin(
            tool if tool in TOOLS else "unknown", self._aims.describe(tool, arguments)
        )
        try:
            async with self._turns.of_agent() as turn:
                reply = await dispatch.call(self._computer, tool, arguments, progress)
        except TimeoutError:
            self._timeline.finish(entry, "cancelled", "A person took over.")
            return Reply(
                [f"❌ {_INTERRUPTED} Look at the screen when they have handed it back."], is_error=True
            )
        except asyncio.CancelledError:
            self._timeline.finish(entry, "cancelled")
            raise
        self._conclude(entry, reply, turn.refused)
        return reply

    def _conclude(self, entry: Entry, reply: Reply, refused: bool) -> None:
        texts = [part for part in reply.content if isinstance(part, str)]
        if refused:
            self._timeline.finish(entry, "refused", "A person has the screen.")
        elif reply.is_error:
            error = next(
                (text.removeprefix("❌ ") for text in texts if text.startswith("❌")), "A step failed"
            )
            self._timeline.finish(entry, "failed", self._redactor.gist(error, _ERROR_LENGTH))
        else:
            if entry["tool"] == "clipboard" and texts and not texts[-1].startswith(("✅", "(The clipboard")):
                self._redactor.remember(texts[-1])
            active = None if self.taken_over else self._computer.x.windows.active()
            title = self._redactor.mask(active.title, _TITLE_LENGTH) if active else ""
            self._timeline.finish(entry, "ok", window=title)

    async def _take_over(self, _: dict[str, Any], progress: rpc.Progress) -> bool:
        async with self._handing:
            if not self.taken_over:
                self._report({"taken_over": True})
                asyncio.get_running_loop().call_soon(self._timeline.note, "A person took over.")
            await self._turns.take_over()
        return True

    async def _hand_back(self, _: dict[str, Any], progress: rpc.Progress) -> bool:
        async with self._handing:
            if self.taken_over:
                await self._control.dismiss()
                self._turns.hand_back()
                self._report({"taken_over": False})
                self._computer.notify(
                    f"A person used this desktop and has handed it back. {_MAY_HAVE_CHANGED}"
                )
                self._timeline.note("The person handed back.")
                self.on_use()
        return False

    def _used(self) -> None:
        if not self.taken_over:
            self._computer.notify(f"A person has used this desktop's window. {_MAY_HAVE_CHANGED}")
        self.on_use()

    async def _windows(self, _: dict[str, Any], progress: rpc.Progress) -> list[str]:
        """Their titles, the active one first."""
        x = self._computer.x
        await x.connection.check()
        active = x.windows.active()
        windows = sorted(x.windows.all(), key=lambda window: window != active)
        titles = [(window.title or window.wm_class).encode(errors="replace").decode() for window in windows]
        return [title.replace("\0", "") for title in titles]

    async def _entries(self, request: dict[str, Any], progress: rpc.Progress) -> dict[str, Any]:
        revision, entries = await self._timeline.since(request.get("since", 0), request.get("wait", 0))
        return {"revision": revision, "entries": entries}

    async def _frame(self, request: dict[str, Any], progress: rpc.Progress) -> dict[str, Any] | None:
        """The screen, once it differs from the version `since`. None if it has not within `wait`.

        Unlike the screenshot tool, this leaves the click ring showing and the agent's remarks unread.
        """
        x = self._computer.x
        await x.connection.check()
        if x.screen.version() == (since := request.get("since")):
            if not await x.screen.changed(since, request["wait"]):
                return None
            await x.connection.check()
        version = x.screen.version()
        image = x.screen.grab(x.screen.rect)
        if (factor := image.width // request.get("width", image.width)) > 1:
            image = image.reduce(factor)
        picture = encode(image, lossless=request.get("lossless", False))
        return {"version": version, "data": base64.b64encode(picture.data).decode()}

"""Running one tool, alone or as a step: the lock, the report of what changed, and `observe`."""

from collections.abc import Awaitable, Callable
from typing import Any

from sandboxd.computer.changes import Changes
from sandboxd.computer.waiting import has_tree
from sandboxd.errors import ToolError
from sandboxd.tools import actions, arguments, reads
from sandboxd.tools.replies import BUDGET, Call, Content, cut, shown, size

_HANDLERS: dict[str, Callable[[Call, Any], Awaitable[actions.Done | Content]]] = {
    handler.__name__: handler
    for handler in (
        actions.click,
        actions.double_click,
        actions.drag,
        actions.launch_app,
        actions.manage_window,
        actions.press_key,
        actions.scroll,
        actions.set_value,
        actions.type_text,
        reads.clipboard,
        reads.element_info,
        reads.find_element,
        reads.get_last_click_image,
        reads.get_screen_layout,
        reads.get_screen_text,
        reads.get_ui_tree,
        reads.list_windows,
        reads.screenshot,
        reads.sleep,
        reads.wait_for,
        reads.wait_window,
    )
}
_SHOWING_WINDOWS = ("get_screen_text", "get_ui_tree", "list_windows", "screenshot", "wait_window")


async def run(call: Call, name: str, given: arguments.Arguments) -> Content:
    computer = call.computer
    await computer.arranger.tidy()
    if isinstance(given, arguments.Action):
        async with computer.acting(name):
            return await _act(call, name, given)
    content = await _HANDLERS[name](call, given)
    assert not isinstance(content, actions.Done)
    if name in _SHOWING_WINDOWS:
        computer.since_last_reply = Changes(computer.x.windows)
    return content


async def _act(call: Call, name: str, given: arguments.Action) -> Content:
    computer = call.computer
    # A window that came late has taken the keyboard, and the caller cannot know.
    unseen = [f"Before this: {line}" for line in computer.since_last_reply.comings_and_goings()]
    changes = Changes(computer.x.windows)
    try:
        done = await _HANDLERS[name](call, given)
        content = await _report(call, done, unseen, changes) if isinstance(done, actions.Done) else done
    except ToolError as error:
        # An action can fail half-way, as when a menu path ends nowhere or typing opens a dialog.
        lines = [error.hint, *unseen, *changes.describe(name_active=False)]
        raise ToolError(error.message, "\n".join(lines)) from None
    finally:
        computer.since_last_reply = Changes(computer.x.windows)
    used = sum(size(part) for part in content if isinstance(part, str))
    return content + await observe(call, given, used, None if call.in_sequence else changes)


async def _report(call: Call, done: actions.Done, unseen: list[str], changes: Changes) -> Content:
    computer = call.computer
    responded = done.responded
    if call.in_sequence and responded is not False:
        responded = (
            await computer.input.settle()
        )  # The next step comes at once, and may need what a timer brings.
    elif responded is None:
        responded = await computer.input.await_frame()
    await computer.arranger.tidy()
    lines = [done.message if call.in_sequence else f"✅ level={done.level} | {done.message}", *unseen]
    if not responded:
        app = computer.x.windows.active() or "The app"
        lines.append(f"⚠️ {app} is busy or hung, and may act on this later. Use wait_for; do not repeat it.")
    lines += changes.describe(name_active=not call.in_sequence and done.level in ("key", "element"))
    return ["\n".join(lines), *(shown(done.preview) if done.preview else [])]


async def observe(call: Call, given: arguments.Action, bytes_used: int, changes: Changes | None) -> Content:
    """The view that `observe` asks for. The action has happened, so a failure here is only a remark.

    A message box that has opened since `changes` is read unasked: the caller would need a turn to do so.
    """
    if given.observe is None and not (changes and changes.opened_message_box()):
        return []
    try:
        await call.computer.input.settle(quiet=0.05, cap=0.4, patience=0.2)
        if given.observe == "screenshot":
            return await reads.screenshot(call, arguments.Screenshot())
        if await has_tree(call.computer):
            view = await call.computer.elements.tree(diff=given.observe == "diff")
        else:
            (blocks,) = await reads.get_screen_text(call, arguments.GetScreenText())
            view = f"This window has no tree. By OCR: {blocks}"
    except ToolError as error:
        return [f"⚠️ Cannot observe: {error}"] if given.observe else []
    return [cut(view, BUDGET + 500 - bytes_used, "Read all of it with get_ui_tree.")]

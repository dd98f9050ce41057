"""Handlers of the tools that act. Each runs with the screen held."""

import contextlib
from collections.abc import Awaitable, Sequence
from typing import Literal, NamedTuple

from sandboxd.computer import menus, waiting, windows
from sandboxd.computer.camera import Shot, changed_share
from sandboxd.computer.clicks import Landing, describe_change
from sandboxd.computer.elements import NotFound, Outcome, Target
from sandboxd.computer.input import BUSY_AFTER
from sandboxd.computer.launcher import last_output
from sandboxd.computer.refs import TextBlock
from sandboxd.computer.typing import type_at_caret, type_over_block
from sandboxd.errors import ToolError
from sandboxd.tools import arguments
from sandboxd.tools.reads import window_facts
from sandboxd.tools.replies import Call, Content, as_json
from sandboxd.x11.keysyms import parse_combo
from sandboxd.x11.pointer import BUTTONS
from sandboxd.x11.windows import Window

_STEP_PATIENCE = 5.0
_HUNG_AFTER = 5.0
_SLOW_START = 30.0
_TOOLTIP_DELAY = 1.0
_DIALOG_ANSWER = 0.5
_OTHER_BUTTONS = {2: ["the middle button"], 3: ["the right button"]}
_VERBS = {1: "Clicked", 2: "Double-clicked", 3: "Triple-clicked"}


class Done(NamedTuple):
    """What an action did, to which the dispatcher adds what changed."""

    level: str
    message: str
    preview: Shot | None = None
    responded: bool | None = None
    """Whether the app kept up, or None if it has not been waited for yet."""


async def click(call: Call, given: arguments.Click) -> Done:
    computer, modifiers = call.computer, given.modifiers or ()
    if given.menu_path:
        if given.app or await waiting.has_tree(computer):
            return _by_element(await computer.elements.click_menu(given.menu_path, given.app))
        await menus.choose(computer, given.menu_path)
        return Done("coord", f'Chose the menu item "{" > ".join(given.menu_path)[:200]}", found by OCR.')
    if given.x is None or given.y is None:
        target = await _resolve(call, given.ref, given.text, given.role, given.app, "click")
        if given.count == 0:
            return await _hover(call, *(await computer.elements.locate(target)).centre, target.label)
        return _by_element(
            await computer.elements.click(target, given.button, given.action, modifiers, given.count)
        )
    if given.count == 0:
        return await _hover(call, given.x, given.y, f"({given.x},{given.y})")
    landing = await computer.clicks.click(
        given.x, given.y, given.button, given.count, modifiers, given.expect
    )
    wanted = given.preview if "preview" in given.model_fields_set else None
    how = "+".join([*modifiers, *_OTHER_BUTTONS.get(given.button, ())])
    deed = f"{_VERBS[given.count]} ({given.x},{given.y}){f' with {how}' * bool(how)}"
    return _by_point(call, deed, landing, wanted)


async def double_click(call: Call, given: arguments.DoubleClick) -> Done:
    return await click(call, arguments.Click(x=given.x, y=given.y, button=BUTTONS[given.button], count=2))


async def drag(call: Call, given: arguments.Drag) -> Done:
    start, end = (given.from_x, given.from_y), (given.to_x, given.to_y)
    landing = await call.computer.clicks.drag(start, end, BUTTONS[given.button], given.steps)
    return _by_point(call, f"Dragged from ({start[0]},{start[1]})", landing)


async def scroll(call: Call, given: arguments.Scroll) -> Done:
    computer = call.computer
    if given.ref is not None:
        x, y = (await computer.elements.locate(await _resolve(call, given.ref))).centre
    elif given.x is not None and given.y is not None:
        x, y = given.x, given.y
    else:
        x, y = computer.camera.clip(windows.choose(computer.x.windows).rect).centre
    computer.input.check_point(x, y)
    window = computer.x.windows.at(x, y)
    region = computer.camera.clip(window.rect) if window else computer.x.screen.rect
    before = computer.camera.grab(region)
    await computer.input.wheel(x, y, given.direction, given.amount)
    # Browsers glide to the new position, and coordinates read before they arrive would be wrong.
    responded = await computer.input.settle(window, quiet=0.05, cap=0.5)
    change = describe_change(changed_share(before, computer.camera.grab(region)), "in the window")
    return Done("coord", f"Scrolled {given.direction} {given.amount} at ({x},{y}). {change}", None, responded)


async def type_text(call: Call, given: arguments.TypeText) -> Done:
    window = call.computer.x.windows.active()
    done = await _type(call, given)
    if given.text.endswith("\n"):
        await _let_dialog_answer(call, window)
    return done


async def _let_dialog_answer(call: Call, window: Window | None) -> None:
    """On Return a file chooser first asks the file system, and only then closes or asks back."""
    x = call.computer.x
    if window and window.kind == "dialog":
        await x.connection.until(lambda: x.windows.active() != window, _DIALOG_ANSWER)


async def _type(call: Call, given: arguments.TypeText) -> Done:
    computer = call.computer
    if given.ref is not None or given.into:
        target = await _resolve(call, given.ref, given.into, None, given.app, "type")
        if isinstance(block := computer.refs.get(target.ref), TextBlock):
            return Done("key", await type_over_block(computer, block, given.text))
        return _by_element(await computer.elements.enter_text(target, given.text))
    window = windows.choose(computer.x.windows)
    if not await computer.input.has_read(window, _HUNG_AFTER):
        raise ToolError(f"{window} is busy or hung.", "Nothing was typed. Try again when it responds.")
    call.progress(f"Typing {len(given.text)} characters")
    return Done("key", await type_at_caret(computer, window, given.text, given.clear_first))


async def press_key(call: Call, given: arguments.PressKey) -> Done:
    computer = call.computer
    window, version = computer.x.windows.active(), computer.x.screen.version()
    for _ in range(given.repeat):
        await computer.input.press(given.combo)
    if parse_combo(given.combo) == parse_combo("Return"):
        await _let_dialog_answer(call, window)
    responded = await computer.input.await_frame(window)
    times = f" {given.repeat} times" * (given.repeat > 1)
    effect = " Nothing was redrawn." * (computer.x.screen.version() == version)
    return Done("key", f"Pressed {given.combo.strip()[:60] or 'space'}{times}.{effect}", None, responded)


async def set_value(call: Call, given: arguments.SetValue) -> Done:
    target = await _resolve(call, given.ref, given.text, given.role, given.app, "set")
    return _by_element(await call.computer.elements.set_value(target, given.value))


async def launch_app(call: Call, given: arguments.LaunchApp) -> Content:
    computer = call.computer
    call.progress(f"Starting {given.command[:60]}")
    expects_window = (given.observe or call.input_follows) and "settle" not in given.model_fields_set
    patience = _SLOW_START if expects_window else given.settle
    program, argv, window, is_starting = await computer.launcher.launch(given.command, patience)
    if is_starting and call.input_follows:
        raise ToolError(
            f"Still starting: no window after {patience:g} s, so the next step would reach another app.",
            "Use wait_window; do not launch it again. For a program with no window, put a wait step next.",
        )
    facts: dict[str, object] = {
        "pid": program.pid,
        "command": given.command[:1000],
        "display": computer.session.display,
        "argv": [word[:200] for word in argv[:30]],
    }
    if window:
        await computer.input.settle(window)
        active = computer.x.windows.active()
        if active and active.pid == window.pid:  # Of several, not a toolbar but the one that takes keys.
            window = active
        await computer.x.windows.activate(window.id)  # Another app's window may have come late.
        facts["window"] = window_facts(computer.x.windows.get(window.id) or window)
    elif is_starting:
        facts["note"] = (
            f"Still starting: no window after {patience:g} s. Use wait_window; do not launch it again."
        )
    else:
        active = computer.x.windows.active()
        facts["exit_status"] = program.status
        facts["note"] = "It exited without a new window." + (
            f" The active window is {active}." if active else ""
        )
    if others := computer.since_last_reply.comings_and_goings(apart_from=window.id if window else None):
        facts["also"] = others
    if not window and (output := last_output(program)):
        facts["output"] = output
    return [as_json(facts)]


async def manage_window(call: Call, given: arguments.ManageWindow) -> Done:
    computer = call.computer
    managed = computer.x.windows
    window = windows.choose(managed, given.window_id, given.title_contains)
    arranger = computer.arranger
    affected = [window]
    match given.action:
        case "close":
            return await _close(call, window)
        case "focus":
            if not await managed.activate(window.id):
                raise ToolError(f"{window} did not take the focus.", windows.overview(managed.all()))
            if dialog := managed.blocker(window):
                await managed.activate(dialog.id)
                return Done(
                    "window", f"{window} is in front, but its dialog {dialog} must be answered first."
                )
        case "move" | "resize":
            await arranger.place(window, given.x, given.y, given.w, given.h)
        case "maximize":
            await arranger.maximize(window)
        case "side_by_side":
            affected.append(_other_window(call, window, given.other))
            await arranger.side_by_side(*affected)
    responded = await computer.input.settle(window)
    places = [f"{now} is at {list(now.rect)}." for old in affected if (now := managed.get(old.id))]
    return Done("window", " ".join(places), None, responded)


async def _close(call: Call, window: Window) -> Done:
    x = call.computer.x
    before = {window.id for window in x.windows.all()}
    x.windows.close(window.id)
    await x.connection.until(lambda: {window.id for window in x.windows.all()} != before, BUSY_AFTER)
    still_open = " It is still open." if x.windows.get(window.id) else ""
    return Done("window", f"Asked {window} to close.{still_open}")


def _other_window(call: Call, first: Window, named: str | None) -> Window:
    managed = call.computer.x.windows
    others = [window for window in managed.all() if window.id != first.id]
    if named:
        is_id = any(named.strip().lower() in (str(window.id), hex(window.id)) for window in others)
        chosen = windows.choose(managed, named) if is_id else windows.choose(managed, title=named)
        others = [window for window in others if window.id == chosen.id]
    if len(others) != 1:
        raise ToolError("side_by_side needs a second window in `other`.", windows.overview(managed.all()))
    return others[0]


async def _hover(call: Call, x: int, y: int, label: str) -> Done:
    computer, client = call.computer, call.computer.x
    computer.input.check_point(x, y)
    before = client.windows.popups()

    def opened() -> list[Window]:
        return [popup for popup in client.windows.popups() if popup not in before]

    # A toolkit starts its tooltip timer on motion within a widget, not on entering it.
    client.pointer.move(abs(x - 1), y)
    await computer.input.settle()
    client.pointer.move(x, y)
    await client.connection.until(opened, _TOOLTIP_DELAY)
    words = ""
    if opened():
        await computer.input.settle(quiet=0.05, cap=0.3)
        with contextlib.suppress(ToolError):  # Few toolkits put a tooltip in the tree, and OCR is optional.
            for popup in opened()[-1:]:
                blocks = await computer.screen_text.read(computer.camera.clip(popup.rect))
                words = " ".join(block.text for block in blocks.values())
    return Done("coord", f"The pointer is over {label}." + f" It shows {words[:500]!r}." * bool(words))


async def _resolve(
    call: Call,
    ref: int | None,
    text: str | Sequence[str] | None = None,
    role: str | None = None,
    app: str | None = None,
    purpose: Literal["click", "type", "set"] = "click",
) -> Target:
    computer = call.computer
    names = [text] if isinstance(text, str) else text or []

    def by_tree(patience: float) -> Awaitable[Target]:
        return computer.elements.resolve(ref, text, role, app, purpose=purpose, patience=patience)

    async def by_ocr(patience: float) -> Target:
        return await computer.elements.resolve(await waiting.until_block(computer, names, patience))

    patience = _STEP_PATIENCE if call.in_sequence else 0
    if ref is not None:
        await computer.screen_text.confirm(ref)
    elif text and not role and not app and purpose != "set":
        try:
            return await waiting.by_tree_or_ocr(computer, by_tree, by_ocr, patience)
        except NotFound:
            if purpose != "click" or not (ref := await waiting.block_on_canvas(computer, names)):
                raise
    return await by_tree(patience)


def _by_element(outcome: Outcome) -> Done:
    return Done(outcome.level, outcome.message)


def _by_point(call: Call, deed: str, landing: Landing, wants_preview: bool | None = None) -> Done:
    if wants_preview is None:
        wants_preview = call.computer.session.settings.click_preview
    preview = landing.preview if wants_preview and not call.in_sequence else None
    return Done("coord", f"{deed} {landing.verdict}", preview, landing.responded)

"""Handlers of the tools that only look or wait."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Awaitable

from sandboxd.computer import waiting, windows
from sandboxd.computer.computer import Computer
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.tools import arguments
from sandboxd.tools.replies import BUDGET, Call, Content, as_json, fitting, head, shown
from sandboxd.x11.windows import Window

_WORTH_OCR = 1.0
"""The shortest wait that ends with a look by OCR, which may take as long again."""


def window_facts(window: Window) -> dict[str, object]:
    return {"id": str(window.id), "title": window.title[:200], "pid": window.pid} | window.rect._asdict()


async def get_ui_tree(call: Call, given: arguments.GetUiTree) -> Content:
    return [await call.computer.elements.tree(**given.model_dump())]


async def find_element(call: Call, given: arguments.FindElement) -> Content:
    return [await call.computer.elements.find(**given.model_dump())]


async def element_info(call: Call, given: arguments.ElementInfo) -> Content:
    return [await call.computer.elements.info(given.ref, given.offset)]


async def get_screen_layout(call: Call, _given: arguments.GetScreenLayout) -> Content:
    screen = call.computer.x.screen.rect
    monitor = {"name": "screen", **screen._asdict(), "primary": True}
    return [as_json({"monitors": [monitor], "virtual": [screen.w, screen.h], "source": "x11"})]


async def list_windows(call: Call, given: arguments.ListWindows) -> Content:
    active = call.computer.x.windows.active()
    found = sorted(call.computer.x.windows.all(), key=lambda window: -window.rect.area)
    rows = [
        as_json(
            window_facts(window)
            | {"area": window.rect.area, "app": window.wm_class[:60]}
            | {
                state: True
                for state, holds in (("active", window is active), ("hidden", window.hidden))
                if holds
            }
        )
        for window in found[: given.limit]
    ]
    kept = fitting(rows, BUDGET if given.limit <= 100 else 10 * BUDGET)
    if len(kept) < len(rows):
        call.computer.notify(
            f"Only the {len(kept)} largest of {len(found)} windows fit. Set limit above 100."
        )
    return [f"[{','.join(kept)}]"]


@contextlib.asynccontextmanager
async def _view(
    computer: Computer, given: arguments.Screenshot | arguments.GetScreenText
) -> AsyncIterator[tuple[Rect, Window | None]]:
    """The part of the screen to capture. A window behind another tab is in front for the while."""
    x = computer.x
    is_named = given.window_id or given.app
    if given.region:
        yield computer.camera.clip(given.region), None
    elif given.scope == "screen" or not (is_named or (given.scope == "window" and x.windows.active())):
        yield x.screen.rect, None
    else:
        window = windows.choose(x.windows, given.window_id, app=given.app)
        active = x.windows.active()
        if not window.hidden:
            yield computer.camera.clip(window.rect), window
            return
        async with computer.acting("a capture of a hidden window"):
            try:
                await x.windows.activate(window.id)
                await computer.input.settle(quiet=0.05, cap=0.5)
                yield computer.camera.clip(window.rect), window
            finally:
                if active:
                    await x.windows.activate(active.id)
                    await computer.input.settle()


async def screenshot(call: Call, given: arguments.Screenshot) -> Content:
    computer = call.computer
    path = None if given.inline else given.save_path
    async with _view(computer, given) as (region, window):
        marks = await computer.elements.controls(region) if given.marks else []
        shot = computer.camera.shoot(region, given.max_side, marks, (path or "").lower().endswith(".png"))
    facts: dict[str, object] = {"window_id": str(window.id)} if window else {}
    if given.marks:
        facts["marks"] = len(marks)
    if given.inline:
        return shown(shot, **facts, **({"note": "save_path needs inline=false"} if given.save_path else {}))
    return [f"path={computer.camera.save(shot.picture, path)} meta={as_json(shot.facts | facts)}"]


async def get_screen_text(call: Call, given: arguments.GetScreenText) -> Content:
    call.progress("Reading the screen")
    async with _view(call.computer, given) as (region, window):
        blocks = await call.computer.screen_text.read(region, given.min_conf)
    place = f"{window or ('the region' if given.region else 'the screen')} at {list(region)}"
    if not blocks:
        return [f"(No text found in {place}. Try scope=screen, a lower min_conf or a screenshot.)"]
    lines = [f"[{ref}] {text}  @ ({r.x},{r.y}) {r.w}x{r.h}" for ref, (text, r, _) in blocks.items()]
    kept = fitting(lines[: given.max_items], BUDGET * max(150, given.max_items) // 150 - 400)
    header = f"{len(lines)} text blocks in {place}"
    if len(kept) < len(lines):
        top = list(blocks.values())[len(kept)].rect.y
        rest = [region.x, top, region.w, region.y + region.h - top]
        header = f"⚠️ Only the first {len(kept)} of {header}. For the rest give region={rest}"
    return ["\n".join([f"{header}:", *kept, "Click a block by its ref; (x,y) is its top-left corner."])]


async def get_last_click_image(call: Call, given: arguments.GetLastClickImage) -> Content:
    history = call.computer.clicks.history
    if not history:
        raise ToolError("No point has been clicked yet.", "Only clicks by x and y are kept.")
    if not -len(history) <= given.index < len(history):
        raise ToolError(f"There is no click {given.index}.", f"Give an index from {-len(history)} to -1.")
    landing = history[given.index]
    return [
        f"✅ level=coord | The click at ({landing.x},{landing.y}) landed {landing.verdict}\n"
        f"x={landing.x} y={landing.y} age_s={time.monotonic() - landing.at:.1f} count={len(history)}",
        *shown(landing.preview),
    ]


async def wait_window(call: Call, given: arguments.WaitWindow) -> Content:
    x = call.computer.x
    wanted = (given.title_contains or given.window_id or "")[:100]
    what = f"window matching {wanted!r}" if wanted else "active window"
    call.progress(f"Waiting for a {what}")

    def found() -> Window | None:
        active = x.windows.active()
        if not wanted:
            return active if active and active.title and active.kind != "splash" else None
        matches = windows.matching(x.windows, given.window_id, given.title_contains)
        matches = [window for window in matches if window.kind != "splash"]
        return active if active in matches else next(reversed(matches), None)

    if await x.connection.until(lambda: bool(found()) != given.gone, given.timeout):
        if not (window := found()):
            return [as_json({"gone": True})]
        await call.computer.launcher.until_ready(window)
        return [as_json({"id": str(window.id), "title": window.title[:200]})]
    fault = f"A {what} is still open" if given.gone else f"No {what} appeared"
    raise ToolError(f"Timed out: {fault} after {given.timeout:g} s.", windows.overview(x.windows.all()))


async def wait_for(call: Call, given: arguments.WaitFor) -> Content:
    computer = call.computer
    deadline = time.monotonic() + given.timeout
    said = []
    if given.names_element:
        wanted = repr(given.text[:100]) if given.text else given.role or f"ref {given.ref}"
        call.progress(f"Waiting for {wanted}")
        found = await _await_element(computer, given)
        if found is None:
            raise ToolError(
                f"Timed out: {wanted} {'is still there' if given.gone else 'did not appear'} after "
                f"{given.timeout:g} s.",
                f"See what shows with get_ui_tree. {windows.overview(computer.x.windows.all())}",
            )
        said.append(found)
    if given.quiet:
        call.progress("Waiting for the screen to be still")
        if not await waiting.until_still(computer, given.quiet, deadline - time.monotonic() + given.quiet):
            raise ToolError(
                f"Timed out: the screen still changes after {given.timeout:g} s.", "Wait for a text instead."
            )
        said.append(f"The screen has been still for {given.quiet:g} s.")
    return ["\n".join(said)]


async def _await_element(computer: Computer, given: arguments.WaitFor) -> str | None:
    def by_tree(timeout: float) -> Awaitable[str | None]:
        return computer.elements.wait_for(given.text, given.role, given.app, given.ref, given.gone, timeout)

    if not given.text or given.role or given.app or given.ref is not None:
        return await by_tree(given.timeout)
    by_ocr = functools.partial(waiting.until_text, computer, given.text, given.gone)
    found = await waiting.by_tree_or_ocr(computer, by_tree, by_ocr, given.timeout)
    if found is None and not given.gone and given.timeout >= _WORTH_OCR:
        with contextlib.suppress(ToolError):  # Icon views and canvases show text that their tree lacks.
            return await by_ocr(0)
    return found


async def sleep(_call: Call, given: arguments.Sleep) -> Content:
    await asyncio.sleep(given.seconds)
    return [f"Slept {given.seconds:g} s."]


async def clipboard(call: Call, given: arguments.Clipboard) -> Content:
    selection = call.computer.x.clipboard
    if given.writes:
        text = given.text if given.text and given.action != "clear" else ""
        async with call.computer.acting("clipboard"):
            selection.offer(selection.as_content(text) if text else {})
        return [f"✅ The clipboard holds {len(text)} characters."]
    content = await selection.read_text()
    if not content:
        formats = ", ".join(list((await selection.targets()).values())[:12])
        return [f"(The clipboard holds no text, only {formats}.)" if formats else "(The clipboard is empty.)"]
    page = head(content[given.offset :], BUDGET)
    end = given.offset + len(page)
    if page == content:
        return [content]
    more = f" For more give offset={end}." if end < len(content) else ""
    return [
        f"⚠️ Characters {given.offset} to {end} of {len(content)}.{more}",
        page,
    ]

"""One method for each tool. scripts/generate-api writes this file from the tool catalogue."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

Answer = TypeVar("Answer")
Shot = TypeVar("Shot")


class Tools(ABC, Generic[Answer, Shot]):
    """An argument that is None takes the tool's default."""

    @abstractmethod
    def call(self, tool: str, /, **arguments: Any) -> Answer: ...

    @abstractmethod
    def _picture(self, tool: str, /, **arguments: Any) -> Shot: ...

    def launch_app(
        self,
        command: str,
        *,
        settle: float | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Start a program. Returns when its window is ready, or with its status and output if it exits.

        command: A program and its arguments (quotes work, no shell), or a .desktop id.
        settle: Longest wait, in seconds, for a program that shows nothing. 30 if left out with observe.
            Default: 2.0.
        observe: Also return this view of the result.
        """
        return self.call("launch_app", command=command, settle=settle, observe=observe)

    def get_ui_tree(
        self,
        *,
        scope: Literal["active_window", "app", "desktop"] | None = None,
        app: str | None = None,
        interactive_only: bool | None = None,
        max_nodes: int | None = None,
        ref: int | None = None,
        offset: int | None = None,
        diff: bool | None = None,
    ) -> Answer:
        """Read the controls and text that show, one a line: `[ref] role | name`, then value and states.
        Refs stay valid across reads. Cheaper and more exact than a screenshot.

        scope: Default: 'active_window'.
        app: Part of an app's name, for scope=app.
        interactive_only: Default: False.
        max_nodes: Default: 400.
        ref: Read only this subtree.
        offset: Lines to skip, for paging. Default: 0.
        diff: Only what changed since the last read. Default: False.
        """
        return self.call(
            "get_ui_tree",
            scope=scope,
            app=app,
            interactive_only=interactive_only,
            max_nodes=max_nodes,
            ref=ref,
            offset=offset,
            diff=diff,
        )

    def find_element(
        self,
        text: str | None = None,
        *,
        role: str | None = None,
        app: str | None = None,
        interactive_only: bool | None = None,
        limit: int | None = None,
    ) -> Answer:
        """Search by text or role, also among what is scrolled out of view. Gives refs and rectangles.

        text: Part of the name.
        interactive_only: Default: True.
        limit: Default: 40.
        """
        return self.call(
            "find_element", text=text, role=role, app=app, interactive_only=interactive_only, limit=limit
        )

    def element_info(self, ref: int, *, offset: int | None = None) -> Answer:
        """One element's whole text or value, states, actions and rectangle.

        offset: Characters of a long text to skip. Default: 0.
        """
        return self.call("element_info", ref=ref, offset=offset)

    def click(
        self,
        *,
        ref: int | None = None,
        text: str | Sequence[str] | None = None,
        role: str | None = None,
        app: str | None = None,
        button: int | None = None,
        action: str | None = None,
        x: int | None = None,
        y: int | None = None,
        preview: bool | None = None,
        expect: str | None = None,
        menu: str | Sequence[str] | None = None,
        modifiers: Sequence[str] | None = None,
        count: int | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Click an element (ref, or text and role), a menu item (menu) or a screen point (x, y). An
        ambiguous target is refused.

        text: The element's name.
        button: 1 left, 2 middle, 3 right. Default: 1.
        action: One of the element's listed actions.
        preview: With x,y: attach a picture of the spot. Default: True.
        expect: With x,y: text that should be there. A sure miss is not clicked.
        menu: A menu path such as "File > Save As".
        modifiers: Keys to hold: ctrl, shift, alt, super.
        count: 2 is a double click; 0 only hovers. Default: 1.
        observe: Also return this view of the result.
        """
        return self.call(
            "click",
            ref=ref,
            text=text,
            role=role,
            app=app,
            button=button,
            action=action,
            x=x,
            y=y,
            preview=preview,
            expect=expect,
            menu=menu,
            modifiers=modifiers,
            count=count,
            observe=observe,
        )

    def double_click(
        self,
        x: int,
        y: int,
        *,
        button: Literal["left", "middle", "right"] | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Double-click a point. For an element use click with count=2.

        button: Default: 'left'.
        observe: Also return this view of the result.
        """
        return self.call("double_click", x=x, y=y, button=button, observe=observe)

    def type_text(
        self,
        text: str,
        *,
        ref: int | None = None,
        app: str | None = None,
        clear_first: bool | None = None,
        into: str | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Type text in any script at the caret; \\n is Return and \\t is Tab, so they move between cells and
        fields. With ref or into, replaces that field's content. Reads the result back.

        ref: The field whose content to replace.
        clear_first: Default: False.
        into: The field's name or label, instead of ref.
        observe: Also return this view of the result.
        """
        return self.call(
            "type_text", text=text, ref=ref, app=app, clear_first=clear_first, into=into, observe=observe
        )

    def press_key(
        self,
        combo: str,
        *,
        repeat: int | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Press a key or combination: Return, ctrl+s, alt+F4.

        repeat: Default: 1.
        observe: Also return this view of the result.
        """
        return self.call("press_key", combo=combo, repeat=repeat, observe=observe)

    def set_value(
        self,
        value: str,
        *,
        ref: int | None = None,
        text: str | None = None,
        role: str | None = None,
        app: str | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Set a combo box, <select>, slider, spin button, check box or text field, and read it back. On a
        web page's file button, an absolute path uploads that file.

        value: An option's name, a number, true or false, or text.
        text: The control's name or label, instead of ref.
        observe: Also return this view of the result.
        """
        return self.call("set_value", value=value, ref=ref, text=text, role=role, app=app, observe=observe)

    def scroll(
        self,
        *,
        direction: Literal["up", "down", "left", "right"] | None = None,
        amount: int | None = None,
        x: int | None = None,
        y: int | None = None,
        ref: int | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Turn the wheel over a point or element, by default the middle of the active window.

        direction: Default: 'down'.
        amount: Wheel notches. Default: 5.
        ref: Scroll over this element.
        observe: Also return this view of the result.
        """
        return self.call("scroll", direction=direction, amount=amount, x=x, y=y, ref=ref, observe=observe)

    def drag(
        self,
        from_x: int,
        from_y: int,
        to_x: int,
        to_y: int,
        *,
        button: Literal["left", "middle", "right"] | None = None,
        steps: int | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Drag from one screen point and drop at another.

        button: Default: 'left'.
        steps: Default: 10.
        observe: Also return this view of the result.
        """
        return self.call(
            "drag",
            from_x=from_x,
            from_y=from_y,
            to_x=to_x,
            to_y=to_y,
            button=button,
            steps=steps,
            observe=observe,
        )

    def act_sequence(
        self,
        steps: Sequence[Mapping[str, Any]],
        *,
        stop_on_error: bool | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Run up to 50 steps in one call; all are checked before the first runs. A step is op plus the
        parameters of the matching tool (type: type_text, key: press_key, wait: wait_window, hover:
        click, sleep: seconds). A target given by text is awaited briefly. Example:
        [{"op":"click","menu":"File > Save As"},{"op":"wait","title_contains":"Save"},{"op":"type","into
        ":"Name","text":"a.txt"},{"op":"key","combo":"Return"}]

        stop_on_error: Default: True.
        observe: Also return this view of the result.
        """
        return self.call("act_sequence", steps=steps, stop_on_error=stop_on_error, observe=observe)

    def wait_for(
        self,
        text: str | None = None,
        *,
        role: str | None = None,
        app: str | None = None,
        ref: int | None = None,
        gone: bool | None = None,
        quiet: float | None = None,
        timeout: float | None = None,
    ) -> Answer:
        """Wait until an element or text appears or disappears, or the screen is still.

        text: Part of a name or of shown text.
        gone: Wait for it to disappear instead. Default: False.
        quiet: Seconds for which the screen must stay still.
        timeout: Default: 10.0.
        """
        return self.call(
            "wait_for", text=text, role=role, app=app, ref=ref, gone=gone, quiet=quiet, timeout=timeout
        )

    def wait_window(
        self,
        title_contains: str | None = None,
        *,
        window_id: str | None = None,
        timeout: float | None = None,
        gone: bool | None = None,
    ) -> Answer:
        """Wait for a window by title or id; with neither, for any active window.

        timeout: Default: 10.0.
        gone: Wait for it to close instead. Default: False.
        """
        return self.call(
            "wait_window", title_contains=title_contains, window_id=window_id, timeout=timeout, gone=gone
        )

    def list_windows(self, *, limit: int | None = None) -> Answer:
        """List windows with id, title, pid and rectangle, largest first.

        limit: Default: 100.
        """
        return self.call("list_windows", limit=limit)

    def manage_window(
        self,
        action: Literal["focus", "close", "move", "resize", "maximize", "side_by_side"],
        *,
        window_id: str | None = None,
        title_contains: str | None = None,
        x: int | None = None,
        y: int | None = None,
        w: int | None = None,
        h: int | None = None,
        other: str | None = None,
        observe: Literal["diff", "tree", "screenshot"] | None = None,
    ) -> Answer:
        """Focus, close, move, resize or tile a window, by default the active one. Windows open as full-
        screen tabs; maximize puts one back.

        other: For side_by_side: id or title of the window for the right half.
        observe: Also return this view of the result.
        """
        return self.call(
            "manage_window",
            action=action,
            window_id=window_id,
            title_contains=title_contains,
            x=x,
            y=y,
            w=w,
            h=h,
            other=other,
            observe=observe,
        )

    def clipboard(
        self,
        *,
        action: Literal["get", "set", "clear"] | None = None,
        text: str | None = None,
        offset: int | None = None,
    ) -> Answer:
        """Read or set the desktop's own clipboard.

        action: By default set if there is text, else get.
        offset: Characters to skip when reading. Default: 0.
        """
        return self.call("clipboard", action=action, text=text, offset=offset)

    def get_screen_text(
        self,
        *,
        region: Sequence[int] | None = None,
        scope: Literal["window", "screen"] | None = None,
        min_conf: float | None = None,
        max_items: int | None = None,
        window_id: str | None = None,
        app: str | None = None,
    ) -> Answer:
        """Read text by OCR, for apps with no tree. Each block has a ref for click and type_text.

        region: [x, y, w, h]
        scope: Default: 'window'.
        min_conf: Default: 40.0.
        max_items: Default: 150.
        """
        return self.call(
            "get_screen_text",
            region=region,
            scope=scope,
            min_conf=min_conf,
            max_items=max_items,
            window_id=window_id,
            app=app,
        )

    def screenshot(
        self,
        *,
        region: Sequence[int] | None = None,
        max_side: int | None = None,
        scope: Literal["auto", "window", "screen"] | None = None,
        window_id: str | None = None,
        app: str | None = None,
        marks: bool | None = None,
    ) -> Shot:
        """A picture of the screen, a region or a window. Screen point = origin + image point * scale (1
        unless given).

        region: [x, y, w, h]
        max_side: Shrink to this many pixels, 2000 at most. Default: 1280.
        scope: Default: 'auto'.
        marks: Number the controls with their refs. Default: False.
        """
        return self._picture(
            "screenshot",
            region=region,
            max_side=max_side,
            scope=scope,
            window_id=window_id,
            app=app,
            marks=marks,
        )

    def get_last_click_image(self, *, index: int | None = None) -> Answer:
        """Show where an earlier point click landed, as the screen was just before it.

        index: -1 is the latest of the last 8. Default: -1.
        """
        return self.call("get_last_click_image", index=index)

    def get_screen_layout(self) -> Answer:
        """The screen's size."""
        return self.call("get_screen_layout")

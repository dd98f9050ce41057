import contextlib
from pathlib import Path

from playwright.sync_api import expect

from tests.rig.waiting import until
from tests.supervision import viewer
from tests.supervision.desk import Desk
from tests.web.dashboard import Dashboard, browser_page, colour_of, tile

MARKUP = '<img src=x onerror="window.ran=1"><b id=bold>&amp;<script>window.ran=1<!--'
MAGENTA = "#f0f"


def square_of(desk):
    return desk.probe.point(407, 257).values()


def test_desktops_come_show_live_and_go_by_keyboard_alone(host):
    with Dashboard(host) as dashboard, browser_page(host) as page:
        page.goto(dashboard.url)
        expect(page.get_by_text("No desktops are running")).to_be_visible()

        desk = Desk(host)
        page.get_by_role("button", name="New desktop").press("Enter")
        page.keyboard.type("desk\n")
        expect(page.get_by_role("dialog")).to_contain_text("choose another name")
        page.keyboard.type(" 100% a/b+c#\n")
        first, second = tile(page, "desk"), tile(page, "desk 100% a/b+c#")
        expect(second).to_contain_text("No windows")
        expect(first).to_contain_text("Probe")
        until(lambda: colour_of(first.locator("canvas"), *square_of(desk)) == MAGENTA)

        agent = host.connect("--sandbox", "desk 100% a/b+c#")
        agent.call("launch_app", command="xterm -bg #00ff00 -e cat", settle=60)
        until(lambda: colour_of(second.locator("canvas"), 640, 400) == "#0f0")
        expect(second).to_contain_text("launch_app xterm")
        assert not desk.vnc_servers()

        first.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("desk 100% a/b+c#")
        page.get_by_role("button", name="Stop", exact=True).press("Enter")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".tile h2")).to_have_text(["desk"])
        assert list(host.sandboxes()) == ["desk"]

        host.stop_daemon()
        host.cli("stop", "desk")
        expect(page.get_by_text("No desktops are running")).to_be_visible()
        dashboard.stop()
        expect(page.get_by_role("alert")).to_contain_text("sandboxd ui")


def test_only_a_takeover_lets_a_person_type_and_then_the_agent_cannot(host):
    desk = Desk(host)
    with Dashboard(host) as dashboard, browser_page(host) as page:
        page.goto(f"{dashboard.url}#/desktop/desk")
        expect(page.get_by_text("View only")).to_be_visible()
        screen = page.locator(".glass div canvas")
        until(lambda: colour_of(screen, *square_of(desk)) == MAGENTA)

        # The page's own viewer sends no input. This one does, over the same WebSocket.
        with viewer_in(page, f"{dashboard.socket_url}vnc?name=desk") as unruly:
            unruly.send(viewer.typing("no") + viewer.pointer(100, 250, 1) + viewer.pointer(100, 250))
            unruly.sync()
        desk.agent.call("type_text", text="agent ")
        desk.probe.wait_for_line("agent ")
        assert not desk.probe.events("press")

        page.get_by_role("button", name="Take over").click()
        expect(screen).to_be_focused()
        page.keyboard.type("Person")
        page.get_by_label("Text to type").fill(" é语")
        page.keyboard.press("Enter")
        desk.probe.wait_for_line("agent Person é语")
        box = screen.bounding_box()
        x, y = (each * box["width"] / 1280 for each in square_of(desk))
        page.mouse.click(box["x"] + x, box["y"] + y)
        assert desk.probe.wait("press")[0]["on"] == "square"
        assert "A person has taken over" in desk.agent.try_call("type_text", text="no").text
        expect(page.locator(".entry").first).to_contain_text("Refused")

        page.keyboard.press("F8")
        page.keyboard.press("Enter")
        expect(page.get_by_text("View only")).to_be_visible()
        assert "screen may have changed" in desk.agent.call("type_text", text="!").text
        desk.probe.wait_for_line("agent Person é语!")
        assert "F8" not in [key["name"] for key in desk.probe.events("key")]

        page.get_by_role("link", name="sandboxd").click()
        until(lambda: not desk.vnc_servers())


def test_markup_stays_text_in_the_dashboard_and_in_a_replay(host):
    def assert_text(place):
        expect(place).to_contain_text(MARKUP)
        assert page.evaluate("[window.ran, document.querySelector('#bold, [onerror]')]") == [None, None]

    desk = Desk(host, name=f"</script>{MARKUP}", title=MARKUP, env={"SANDBOXD_RECORD": "1"})
    # Without the page's policy, so that it is not what keeps a script from running.
    with Dashboard(host) as dashboard, browser_page(host, bypass_csp=True) as page:
        page.goto(dashboard.url)
        assert_text(page.locator(".tile h2"))
        assert_text(page.locator(".tile p.muted"))
        page.locator(".tile").click()
        assert_text(page.locator(".caption"))
        assert_text(page.locator(".entry .window").last)

        desk.agent.call("click", text="Ask")
        host.cli("stop", desk.name)
        expect(page.get_by_text("This desktop is not running")).to_be_visible()
        page.get_by_role("link", name="Recordings").click()
        page.get_by_role("link", name=f"Replay {desk.name}").click()
        assert_text(page.locator("#window"))

        host.cli("replay", desk.name, "-o", "alone.html")
        page = page.context.browser.new_page(offline=True)
        page.goto(Path(host.cwd, "alone.html").as_uri())
        assert_text(page.get_by_role("heading", level=1))
        assert_text(page.locator("#window"))
        until(lambda: colour_of(page.locator("img"), *square_of(desk)) == MAGENTA)
        page.keyboard.press("ArrowRight")
        expect(page.locator("[aria-current]")).to_contain_text("click")


@contextlib.contextmanager
def viewer_in(page, address):
    """A raw VNC client whose bytes go through a WebSocket of the page."""
    socket = page.evaluate_handle(
        """(address) => {
            const socket = Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });
            socket.chunks = new ReadableStream({
                start: (queue) => (socket.onmessage = ({ data }) => queue.enqueue([...new Uint8Array(data)])),
            }).getReader();
            return socket;
        }""",
        address,
    )
    yield viewer.Viewer(
        lambda data: socket.evaluate("(socket, data) => socket.send(new Uint8Array(data))", list(data)),
        lambda: bytes(socket.evaluate("async (socket) => (await socket.chunks.read()).value")),
    )
    socket.evaluate("(socket) => socket.close()")

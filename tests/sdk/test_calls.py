import asyncio
import inspect
import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from sandboxd import AsyncSandbox, Sandbox, ToolFailed
from sandboxd.errors import Disconnected, InvalidArgs
from sandboxd.sdk.link import Options
from sandboxd.settings import Settings
from sandboxd.tools.catalogue import TOOLS
from tests.rig.host import ROOT
from tests.rig.waiting import until


def test_edit_a_file(tmp_path):
    note = tmp_path / "note.txt"
    with Sandbox(screen=(900, 600)) as box:
        assert (box.info.workspace, box.info.size) == (tmp_path, (900, 600))
        window = box.launch_app("mousepad note.txt", settle=60).json()["window"]
        assert "Mousepad" in window["title"]
        assert "| File" in box.get_ui_tree()
        box.type_text("naïve 你好")
        box.call("press_key", combo="ctrl+s")
        until(lambda: note.exists() and note.read_text() == "naïve 你好")

        image = box.screenshot(region=(10, 20, 400, 200), max_side=200)
        assert (image.size, image.info["origin"], image.info["scale"]) == ((200, 100), [10, 20], 2)
        assert box.press_key("End", observe="screenshot").images[0].size == (900, 600)
        assert Image.open(io.BytesIO(box._repr_jpeg_()), formats=["JPEG"]).size == (900, 600)
    assert box._repr_jpeg_() is None


def test_failures_are_exceptions_and_leave_the_desktop_usable():
    with Sandbox() as box:
        box.clipboard(text="kept")
        with pytest.raises(ToolFailed, match="Timed out") as caught:
            box.act_sequence([{"op": "list_windows"}, {"op": "wait", "title_contains": "x", "timeout": 0}])
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (str(copy), copy.result.json()["ok"]) == (str(caught.value), False)
        with pytest.raises(ToolFailed, match="give one target"):
            box.click()
        with pytest.raises(InvalidArgs, match="no tool 'clik'"):
            box.call("clik")
        for unsendable in (object(), float("nan"), "\ud800", "x" * (9 << 20)):
            with pytest.raises(InvalidArgs):
                box.call("clipboard", text=unsendable)
        with pytest.raises(InvalidArgs, match=r"Sandbox\.attach"):
            pickle.dumps(box)
        assert box.clipboard() == "kept"
    with pytest.raises(Disconnected, match="was closed"):
        box.list_windows()
    box.close()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"sceen": "800x600"}, "no option 'sceen'"),
        ({"screen": "huge"}, "WIDTHxHEIGHT"),
        ({"workspace": "missing"}, "workspace"),
        ({"name": ""}, "1 to 200"),
        ({"name": "a\0b"}, "UTF-8"),
    ],
)
def test_bad_options(arguments, complaint):
    with pytest.raises(InvalidArgs, match=complaint):
        Sandbox(**arguments)


def test_threads_share_a_sandbox_and_keep_their_own_apart():
    def use(number):
        with Sandbox() as own:
            own.clipboard(text=f"thread {number}")
            return own.clipboard(), shared.clipboard()

    with Sandbox() as shared, ThreadPoolExecutor(3) as threads:
        shared.clipboard(text="shared")
        assert list(threads.map(use, range(3))) == [(f"thread {n}", "shared") for n in range(3)]


async def test_async_calls_overlap_and_can_be_cancelled():
    with pytest.raises(InvalidArgs, match="not been started"):
        await AsyncSandbox().list_windows()
    async with AsyncSandbox() as box:
        waiting = asyncio.create_task(box.wait_window("late", timeout=60))
        holding = asyncio.create_task(box.act_sequence([{"op": "sleep", "seconds": 25}]))
        assert (await box.screenshot()).size == (1280, 800)
        holding.cancel()
        # This would be refused if the sequence still held the screen.
        await box.launch_app("xterm -T late -e sleep 600", settle=60)
        assert (await waiting).json()["title"] == "late"

        # A notebook has a running loop, and shows both kinds from inside it.
        assert box._repr_jpeg_().startswith(b"\xff\xd8")
        with Sandbox.attach(box.name) as same:
            assert [window["title"] for window in same.list_windows().json()] == ["late"]

        cut_short = asyncio.create_task(box.wait_window("never", timeout=60))
        await box.list_windows()
    with pytest.raises(Disconnected, match="was closed"):
        await cut_short


def test_methods_and_options_are_current(host):
    host.run(sys.executable, ROOT / "scripts/generate-api", "--check")
    for name, tool in TOOLS.items():
        parameters = set(inspect.signature(getattr(Sandbox, name)).parameters) - {"self"}
        assert parameters == set(tool.schema()["properties"]) - {"inline", "save_path"}
    assert set(Options.__annotations__) - set(Settings.model_fields) == {"workspace"}


def test_importing_the_package_imports_nothing(host):
    code = "import sys; before = set(sys.modules); import sandboxd; print(set(sys.modules) - before)"
    assert host.run(sys.executable, "-c", code).stdout == "{'sandboxd'}\n"

"""The `sandbox` fixture. pytest loads this for every project, so the API is imported only when it is used."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from sandboxd.sdk.sandbox import Sandbox

_SANDBOX = pytest.StashKey["Sandbox"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("sandboxd").addoption(
        "--sandbox-artifacts",
        metavar="DIR",
        default="sandbox-artifacts",
        help="Where the screenshot and tree of a failed test go. Default: sandbox-artifacts in the root directory.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sandbox(**options): how the `sandbox` fixture makes its desktop")


@pytest.fixture
def sandbox(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator["Sandbox"]:
    """A desktop for this test alone, whose apps start in `tmp_path`."""
    from sandboxd.sdk.link import Options
    from sandboxd.sdk.sandbox import Sandbox

    options = Options(workspace=tmp_path)
    for marker in reversed(list(request.node.iter_markers("sandbox"))):
        options |= marker.kwargs
    with Sandbox(**options) as box:
        request.node.stash[_SANDBOX] = box
        yield box
        del request.node.stash[_SANDBOX]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    # Here, and not in the fixture's teardown, before other fixtures have closed what the test left on screen.
    if report.failed and (box := item.stash.get(_SANDBOX, None)):
        report.sections.append(("sandbox", "\n".join(_save_evidence(box, item))))
    return report


def _save_evidence(box: "Sandbox", item: pytest.Item) -> Iterator[str]:
    from sandboxd.errors import SandboxdError
    from sandboxd.paths import folder_name

    def picture(path: Path) -> None:
        box.screenshot(scope="screen", max_side=max(box.info.size)).save(path)

    def tree(path: Path) -> None:
        path.write_text(box.get_ui_tree(scope="desktop", max_nodes=5000) + "\n", encoding="utf-8")

    root = item.config.rootpath / item.config.getoption("sandbox_artifacts")
    # The test's own name comes first, because a long name is cut.
    folder = root / folder_name(f"{item.name} {item.nodeid}")
    for path, save in ((folder / "screen.png", picture), (folder / "tree.txt", tree)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            save(path)
            yield f"Saved {path}"
        except (SandboxdError, OSError) as error:
            yield f"Could not save {path.name}: {error}"

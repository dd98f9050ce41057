"""What programs need at their start to be readable, and to open on their work instead of a welcome."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

_CHROMIUM_FLAGS = (
    "--force-renderer-accessibility --no-first-run --password-store=basic"
    # Or a dialog silently drops the clicks of its first half second.
    " --disable-input-event-activation-protection"
    # Or a bar that warns of these flags slides in, and moves the page.
    " --test-type"
)
# As root, Chromium does not start with its own sandbox.
_AS_ROOT = {
    "CHROME_EXTRA_FLAGS": f"{_CHROMIUM_FLAGS} --no-sandbox",
    "ELECTRON_DISABLE_SANDBOX": "1",
    "QTWEBENGINE_DISABLE_SANDBOX": "1",
}

_FIREFOX_DEFAULTS = """
pref("browser.preonboarding.enabled", false);
pref("termsofuse.bypassNotification", true);
pref("browser.aboutwelcome.enabled", false);
pref("browser.shell.checkDefaultBrowser", false);
pref("browser.startup.homepage_override.mstone", "ignore");
pref("datareporting.policy.dataSubmissionEnabled", false);
// Or the first question of each kind about a page goes unanswered.
pref("accessibility.enable_all_cache_domains", true);
pref("general.smoothScroll", false);
"""

_OFFICE_SETTINGS = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
{}
</oor:items>
""".format(
    "\n".join(
        f'<item oor:path="/org.openoffice.{path}"><prop oor:name="{name}"><value>{value}</value></prop></item>'
        for path, name, value in (
            ("Office.Common/Misc", "ShowTipOfTheDay", "false"),
            ("Office.Common/Misc", "FirstRun", "false"),
            ("Setup/Product", "ooSetupLastVersion", "99.9"),
            # These would change what was typed: completion, capitals, quotes and dashes.
            ("Office.Calc/Input", "AutoInput", "false"),
            ("Office.Writer/AutoFunction/Completion", "Enable", "false"),
            ("Office.Writer/AutoFunction/Format/ByInput", "Enable", "false"),
            ("Office.Common/AutoCorrect", "UseReplacementTable", "false"),
            ("Office.Common/AutoCorrect", "TwoCapitalsAtStart", "false"),
            ("Office.Common/AutoCorrect", "CapitalAtStartSentence", "false"),
            ("Office.Common/AutoCorrect", "ChangeUnderlineWeight", "false"),
            ("Office.Common/AutoCorrect", "ChangeDash", "false"),
            ("Office.Common/AutoCorrect", "CorrectAccidentalCapsLock", "false"),
            ("Office.Common/AutoCorrect", "ReplaceSingleQuote", "false"),
            ("Office.Common/AutoCorrect", "ReplaceDoubleQuote", "false"),
        )
    )
)

# A reply waits for the screen to come to rest.
_GTK_SETTINGS = "[Settings]\ngtk-enable-animations=false\ngtk-cursor-blink=false\n"

_FIRST_FILES = {
    ".config/gtk-3.0/settings.ini": _GTK_SETTINGS,
    ".config/gtk-4.0/settings.ini": _GTK_SETTINGS,
    ".config/libreoffice/4/user/registrymodifications.xcu": _OFFICE_SETTINGS,
}


def prepare(environment: Mapping[str, str]) -> dict[str, str]:
    """All goes by the environment and the private home, and so passes through wrapper scripts."""
    if home := environment.get("HOME"):
        for name, text in _FIRST_FILES.items():
            _create(Path(home, name), text)
    adapted = {"MOZ_DEFAULT_PREFS": _FIREFOX_DEFAULTS, "CHROME_EXTRA_FLAGS": _CHROMIUM_FLAGS}
    return adapted | (_AS_ROOT if os.geteuid() == 0 else {}) | dict(environment)


def _create(path: Path, text: str) -> None:
    """Settings that a profile already has are left alone."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(text)

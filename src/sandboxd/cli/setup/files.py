"""A client's configuration file, changed in one place and nowhere else."""

import stat
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from sandboxd.cli.setup.target import write
from sandboxd.errors import SandboxdError

_BOM = "\ufeff"


class Syntax(Protocol):
    def loads(self, text: str) -> Any: ...

    def update(self, text: str, path: Sequence[str], values: Mapping[str, Any]) -> str: ...

    def remove(self, text: str, path: Sequence[str]) -> str: ...


class ConfigFile:
    """A missing file counts as empty. A broken one is refused."""

    def __init__(self, path: Path, syntax: Syntax) -> None:
        self.path = path
        self._syntax = syntax
        try:
            text = self._read()
            self._bom = _BOM if text.startswith(_BOM) else ""
            self._newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
            self._text = text.removeprefix(_BOM).replace(self._newline, "\n")
            self._data = syntax.loads(self._text)
        except OSError as error:
            raise SandboxdError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise self._refusal("it is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(str(error)) from None

    def get(self, *keys: str) -> dict[str, Any] | None:
        """The table at these keys, if there is one."""
        found = self._data
        for depth in range(len(keys) + 1):
            if not isinstance(found, dict):
                raise self._refusal(
                    f"{'.'.join(keys[:depth]) or 'its content'} is not a set of keys and values"
                )
            if depth < len(keys):
                if keys[depth] not in found:
                    return None
                found = found[keys[depth]]
        return dict(found)

    def update(self, section: str, name: str, values: Mapping[str, Any]) -> None:
        entry = {**(self.get(section, name) or {}), **values}
        self._save(lambda: self._syntax.update(self._text, (section, name), values), section, name, entry)

    def remove(self, section: str, name: str) -> None:
        self._save(lambda: self._syntax.remove(self._text, (section, name)), section, name, None)

    def _read(self) -> str:
        try:
            if not stat.S_ISREG(self.path.stat().st_mode):
                raise self._refusal("it is not a regular file")
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""

    def _save(self, edit: Callable[[], str], section: str, name: str, entry: dict[str, Any] | None) -> None:
        """Writes an edit only if reading it back shows `entry` and no other change."""

        def split(data: dict[str, Any]) -> tuple[Any, Any]:
            servers = dict(data.get(section, {}))
            return servers.pop(name, None), data | {section: servers}

        try:
            text = edit()
            exact = split(self._syntax.loads(text)) == (entry, split(self._data)[1])
        except ValueError:
            exact = False
        if not exact:
            raise SandboxdError(
                f"{self.path} is laid out in a way that cannot be edited safely.",
                "Nothing was changed. Edit it yourself; --print shows the entry.",
            )
        write(self.path, (self._bom + text.replace("\n", self._newline)).encode())

    def _refusal(self, fault: str) -> SandboxdError:
        return SandboxdError(
            f"Cannot use {self.path}: {fault}.", "Nothing was changed. Repair it and try again."
        )

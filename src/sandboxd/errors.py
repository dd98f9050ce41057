"""Expected failures. Each keeps the fault apart from its remedy."""


class SandboxdError(Exception):
    """A failure that is shown to the user without a traceback."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class InvalidArgs(SandboxdError):
    """A name, option or setting that cannot be used."""


class NoSuchSandbox(SandboxdError):
    """No live sandbox has this name."""


class SandboxExists(SandboxdError):
    """The name, or the profile, is taken."""


class StartFailed(SandboxdError):
    """A component did not start. The message names it and quotes its output."""


class LimitsExceeded(SandboxdError):
    """The cap on sandboxes is reached."""


class Disconnected(SandboxdError):
    """The daemon or a desktop went away, or stopped answering."""


class ToolError(SandboxdError):
    """A tool could not do what was asked."""


def by_name(name: str) -> type[SandboxdError]:
    """The class for an error name that came from another process."""
    return next((kind for kind in SandboxdError.__subclasses__() if kind.__name__ == name), SandboxdError)


def pack(error: SandboxdError) -> list[str]:
    return [type(error).__name__, error.message, error.hint]


def unpack(packed: list[str]) -> SandboxdError:
    return by_name(packed[0])(*packed[1:])

"""A private Linux desktop for every AI agent conversation."""

# The MCP relay imports this package at every start, so it imports nothing itself, not even `typing`.
__version__ = "0.1.0"
__all__ = ["AsyncSandbox", "Result", "Sandbox", "SandboxdError", "ToolFailed"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sandboxd.errors import SandboxdError
    from sandboxd.sdk.results import Result, ToolFailed
    from sandboxd.sdk.sandbox import AsyncSandbox, Sandbox
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'sandboxd' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module("sandboxd.sdk.sandbox"), name)

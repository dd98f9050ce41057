"""A private Linux desktop for every AI agent conversation."""

# The MCP relay imports this package at every start, so it imports nothing itself.
__version__ = "0.1.0"

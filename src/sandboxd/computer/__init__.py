"""Observing and acting on one desktop. Knows nothing of MCP."""

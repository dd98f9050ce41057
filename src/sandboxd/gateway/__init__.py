"""The MCP front end: the stdio relay, the server and routing."""

"""The X11 client."""

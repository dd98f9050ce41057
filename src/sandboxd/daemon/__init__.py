"""The supervisor and its D-Bus API."""

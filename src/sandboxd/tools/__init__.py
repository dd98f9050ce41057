"""The tool catalogue and its binding to the computer."""

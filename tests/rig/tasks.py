"""Whole tasks, as an agent would do them. TASK_RUNS=10 repeats each, and `-s` shows what each run cost."""

import contextlib
import os

import pytest

MOST_CALLS = 3

repeated = pytest.mark.parametrize("run", range(int(os.environ.get("TASK_RUNS", "1"))))


@contextlib.contextmanager
def counted(agent, name):
    """Enter this once the app is launched. It fails a task that takes too many tool calls."""
    calls, start = [], agent.start

    def record(tool, /, **arguments):
        calls.append(start(tool, **arguments))
        return calls[-1]

    agent.start = record
    try:
        yield
    finally:
        del agent.start
    print(f"\ntask {name}: {len(calls)} calls, {sum(call.result().size for call in calls)} bytes")
    assert 0 < len(calls) <= MOST_CALLS

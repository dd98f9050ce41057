import time


def until(check, timeout=20, what=None):
    """Polls until `check` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what or check}"
        )
        time.sleep(0.01)
    return value

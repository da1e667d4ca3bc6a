import time


def eventually(check, seconds=90):
    """Wait for something that another thread or process does. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result

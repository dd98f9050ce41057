import pytest

from tests.http.server import TOKEN, Server


@pytest.fixture
def serve(host):
    """Starts a server with these flags. It must log nothing."""
    started = []

    def start(*flags, env=None, **options):
        started.append(Server(host, flags, {"SANDBOXD_HTTP_TOKEN": TOKEN} if env is None else env, **options))
        return started[-1]

    yield start
    assert [server.stop() for server in started] == [""] * len(started)

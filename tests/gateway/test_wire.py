"""The framing between the relay and the gateway."""

import os

from hypothesis import given
from hypothesis import strategies as st

from sandboxd.gateway import wire

lines = st.binary(max_size=700).map(lambda data: data.replace(b"\n", b""))


@given(st.lists(lines, max_size=6), st.integers(1, 300))
def test_lines_are_the_same_however_the_stream_is_cut(sent, chunk):
    limit, stream = 100, b"".join(line + b"\n" for line in sent)
    splitter = wire.Lines(limit)
    got = [line for at in range(0, len(stream), chunk) for line in splitter.feed(stream[at : at + chunk])]
    assert got == [line[:limit] + line[limit:][-wire.EDGE :] for line in sent]


@given(st.dictionaries(st.text("AZ_:é", min_size=1), st.binary().filter(lambda data: b"\0" not in data)))
def test_any_environment_survives_the_hello(environment):
    line = wire.hello([b"env:%s=%s" % (name.encode(), value) for name, value in environment.items()])
    assert b"\n" not in line
    parsed = wire.parse_hello(line).get("env", {})
    assert {name: os.fsencode(value) for name, value in parsed.items()} == environment

import asyncio
import contextlib
import struct

from hypothesis import given
from hypothesis import strategies as st

from sandboxd.leader import rfb
from tests.supervision import viewer

GREETING = b"".join(viewer.HANDSHAKE)
UINT16 = st.integers(0, 0xFFFF)
# Each is what a viewer sends, and what must come of it.
MESSAGES = st.one_of(
    st.builds(rfb.Key, st.booleans(), UINT16).map(lambda key: (viewer.key(key.keysym, key.down), key)),
    st.builds(rfb.Pointer, st.integers(0, 255), UINT16, UINT16).map(
        lambda at: (viewer.pointer(at.x, at.y, at.buttons), at)
    ),
    st.binary().map(lambda text: (viewer.cut_text(text), None)),
    st.binary(max_size=64).map(lambda data: (struct.pack(">B7xB", 248, len(data)) + data,) * 2),
    st.just((struct.pack(">BxH4i", 2, 4, 7, -258, -316, -239), struct.pack(">BxH2i", 2, 2, 7, -239))),
)


def split(stream):
    async def read():
        reader, found = asyncio.StreamReader(), []
        reader.feed_data(stream)
        reader.feed_eof()
        with contextlib.suppress(EOFError):
            async for message in rfb.messages(reader):
                found.append(message)
        return found

    return asyncio.run(read())


@given(st.lists(MESSAGES))
def test_input_is_taken_out_and_the_rest_passed_on(messages):
    found = split(GREETING + b"".join(sent for sent, _ in messages))
    assert found == [*viewer.HANDSHAKE, *(expected for _, expected in messages if expected is not None)]


@given(st.binary(max_size=200))
def test_no_input_or_clipboard_reaches_the_server_whatever_is_sent(noise):
    passed = [message for message in split(GREETING + noise)[3:] if isinstance(message, bytes)]
    assert not {message[0] for message in passed} & {4, 5, 6, 255}

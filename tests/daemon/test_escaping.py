"""Users' text in paths, units and bus addresses."""

import ctypes
import re
import urllib.parse

from hypothesis import given
from hypothesis import strategies as st

from sandboxd import paths
from sandboxd.daemon import api
from sandboxd.system import bus as dbus

names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.text(
    "aA1_-./ ", min_size=1
)


@given(names)
def test_systemd_decodes_an_object_path_to_the_name(name):
    decoded = ctypes.c_char_p()
    path, prefix = api.sandbox_path(name).encode(), f"{api.MANAGER_PATH}/sandbox".encode()
    assert ctypes.CDLL("libsystemd.so.0").sd_bus_path_decode(path, prefix, ctypes.byref(decoded)) == 1
    assert decoded.value.decode() == name


@given(names, names)
def test_a_folder_name_is_one_plain_element_that_no_other_name_has(one, other):
    assert re.fullmatch(r"\w[\w.-]{0,64}", paths.folder_name(one), re.ASCII)
    assert (paths.folder_name(one) == paths.folder_name(other)) == (one == other)


@given(names)
def test_a_bus_address_holds_any_path(path):
    escaped = dbus.socket_address(path).removeprefix("unix:path=")
    assert re.fullmatch(r"[\w/.%-]+", escaped, re.ASCII)
    assert urllib.parse.unquote(escaped) == path

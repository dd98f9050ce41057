"""Settings as people really type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd import settings
from sandboxd.errors import InvalidArgs


@pytest.fixture
def load(tmp_path):
    def load(config=b"", flags=None, **variables):
        (tmp_path / "sandboxd").mkdir(exist_ok=True)
        (tmp_path / "sandboxd/config.toml").write_bytes(config)
        return settings.load({"XDG_CONFIG_HOME": str(tmp_path)} | variables, flags)

    return load


def test_flags_beat_variables_which_beat_aliases_and_the_file(load):
    config, alias = b'screen = "400x400"', {"CC_CU_SANDBOX_SCREEN": "500x500"}
    assert load(config).screen.width == 400
    assert load(config, **alias).screen.width == 500
    assert load(config, SANDBOXD_SCREEN="600x600", **alias).screen.width == 600
    assert load(config, {"screen": "700x700"}, SANDBOXD_SCREEN="600x600").screen.width == 700
    assert load(config, SANDBOXD_SCREEN=" ").screen.width == 400


def test_a_file_from_a_windows_editor_works(load):
    lines = ['Screen = " 1600X1000 "', 'backend = "XVFB"', 'idle-timeout = "10 Min"', 'memory_max = "2g"']
    chosen = load("\r\n".join(lines).encode("utf-8-sig"))
    assert (chosen.screen, chosen.backend) == ((1600, 1000), "xvfb")
    assert (chosen.idle_timeout, chosen.memory_max) == (600, 2 << 30)


@pytest.mark.parametrize(
    ("config", "told"),
    [
        (b'scren = "800x600"', "Did you mean 'screen'?"),
        (b"SANDBOXD_LINGER = 1", "Did you mean 'linger'?"),
        (b"screen = 800x600", "line 1"),
        (b'screen = "800"', "WIDTHxHEIGHT"),
        (b"linger = -1", "linger in .*config.toml cannot be -1"),
        (b"linger = true", "linger in .*config.toml cannot be True"),
        (b"linger = 1\nLinger = 2", "sets linger twice"),
        (b'[sandboxd]\nscreen = "800x600"', r"Remove the line \[sandboxd\]"),
        ('screen = "800x600"'.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_named(load, config, told):
    with pytest.raises(InvalidArgs, match=told):
        load(config)


@given(
    st.sampled_from(list(settings.Settings.model_fields)),
    st.text() | st.text("0123456789.xXmsGk%-e ", max_size=9),
)
def test_any_value_is_taken_or_refused_under_its_variables_name(name, value):
    variable = settings.PREFIX + name.upper()
    try:
        chosen = settings.load({"HOME": "/nonexistent", variable: value})
    except InvalidArgs as error:
        assert error.message.startswith(variable)
    else:
        # This is how settings reach a sandbox.
        assert settings.Settings.model_validate(chosen.model_dump(mode="json")) == chosen

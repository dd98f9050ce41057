import pytest

from sandboxd.a11y import quirks


@pytest.mark.parametrize("figure", ["", " - Memory usage - 56.8 MB", " - High memory usage - 1.2 GB"])
def test_a_tabs_name_is_the_same_whatever_memory_it_uses(figure):
    assert quirks.steady_tab_name(f"Memory usage - a guide{figure}") == "Memory usage - a guide"

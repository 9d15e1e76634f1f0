import pytest

from medalbench.core.errors import UsageError
from medalbench.core.quantities import format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize("text", ["5400", "5400s", "90m", "90 min", "1.5h", "1,5 H", " 1h 30m ", "1h30m", "01:30:00"])
def test_durations_as_people_type_them(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize(
    "text", ["", "0", "-5s", "1:30", "1,500s", "1h30", "soon", "5 parsecs", "nan", "inf", "9" * 400]
)
def test_what_is_no_clear_duration_is_refused(text):
    with pytest.raises(UsageError):
        parse_duration(text)


@pytest.mark.parametrize("text", ["1.5G", "1.5 gb", "1,5GiB", "1536M", "1536Mi", "1610612736", "1610612736 bytes"])
def test_sizes_as_people_type_them(text):
    assert parse_size(text) == 1536 * 2**20


@pytest.mark.parametrize("text", ["", "0G", "-1G", "16", "1,536M", "4GG", "lots", "9" * 400])
def test_what_is_no_clear_size_is_refused(text):
    with pytest.raises(UsageError):
        parse_size(text)


def test_formats():
    assert [format_duration(s) for s in (0.25, 9.99, 59.7, 90, 3660, 86400)] == [
        "0.25s",
        "10s",
        "1m",
        "1m30s",
        "1h01m",
        "24h",
    ]
    assert [format_size(size) for size in (5, 1536, 1023.9 * 2**20, 4 * 2**40)] == ["5 B", "1.5 KiB", "1 GiB", "4 TiB"]

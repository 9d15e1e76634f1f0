import pytest

from medalbench.core.files import DamagedFileError, NewerFormatError
from medalbench.gateway.events import Connection, EventLog, ModelCall, Omitted, Validation, read_events
from tests.support.gateway import usage_of


def call(cost=None, tokens=1, **fields):
    return ModelCall(model="m", api="chat", status=200, input_tokens=tokens, output_tokens=0, cost=cost, **fields)


def write(path, events):
    writer = EventLog(path)
    for event in events:
        writer.add(event)
    writer.close()
    return list(read_events(path))


def test_a_flood_is_bounded_and_hides_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setattr("medalbench.gateway.events.MAX_EVENTS_OF_A_KIND", 5)
    monkeypatch.setattr("medalbench.gateway.events.MAX_REPEATS_OF_A_HOST", 2)
    flood = [Validation(valid=True, message="")] * 50 + [Connection(host="a", port=1, allowed=False)] * 50
    events = write(tmp_path / "e", [*flood, Connection(host="labels", port=1, allowed=False), *[call()] * 9])
    assert [event.host for event in events if isinstance(event, Connection)] == ["a", "a", "labels"]
    omitted = {event.what: event.count for event in events if isinstance(event, Omitted)}
    assert omitted == {"validations": 45, "refused connections": 48}
    assert usage_of(events).model_calls == 9


@pytest.mark.parametrize(
    ("calls", "cost"),
    [([], None), ([call(1), call(None), call(2)], None), ([call(1), call(None, tokens=0), call(2)], 3), ([call(0)], 0)],
)
def test_an_unknown_cost_is_never_zero(calls, cost):
    assert usage_of(calls).cost == cost


def test_every_logged_text_is_masked(tmp_path):
    writer = EventLog(tmp_path / "e", lambda text: text.replace("hush", "***"))
    writer.add(Validation(valid=False, message="row hush"))
    writer.add(Connection(host="hush.example", port=1, allowed=False))
    writer.add(call(error="hush"))
    writer.close()
    assert "hush" not in f"{(tmp_path / 'e').read_text()} {writer.usage}"


def test_reading_absent_cut_damaged_and_newer_files(tmp_path):
    path = tmp_path / "events.jsonl"
    assert list(read_events(path)) == []
    write(path, [call()])
    whole = path.read_bytes()
    path.write_bytes(whole + b'{"type": "valid')
    assert [event.line for event in read_events(path)] == [2]
    path.write_bytes(whole + b'{"type": "valid\n')
    with pytest.raises(DamagedFileError, match="Line 3"):
        list(read_events(path))
    path.write_bytes(whole.replace(b'"format_version":1', b'"format_version":2'))
    with pytest.raises(NewerFormatError):
        list(read_events(path))

"""Downloading from a server that speaks Kaggle's protocol."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from medalbench.catalog import Catalog
from medalbench.data.batch import PrepareOptions, prepare_all
from medalbench.data.http import MAX_TRIES
from medalbench.data.kaggle import KaggleClient
from medalbench.data.kaggle.client import HARD_TO_JOIN
from medalbench.data.layout import DataDir
from tests.support.cli import call
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY, small_download, tree, write_downloads, zipped
from tests.support.kaggle_server import KEY, REFRESH_TOKEN, TOKEN, USERNAME, KaggleServer

KAGGLE_JSON = json.dumps({"username": USERNAME, "key": KEY})


@pytest.fixture
def prepare(tmp_path):
    def run(*ids, keep_raw=True):
        selection = ["-c", ",".join(ids or [SPACESHIP])]
        flags = ["--keep-raw"] if keep_raw else []
        return call("prepare", *selection, "--skip-verification", "--data-dir", tmp_path / "data", *flags)

    return run


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "data" / SPACESHIP / f"{SPACESHIP}.zip"


def drop_halfway(handler):
    handler.send_archive(share=0.5)


def status(code, **headers):
    return lambda handler: handler.reply(
        code, b"<html>Sorry</html>", {k.replace("_", "-"): v for k, v in headers.items()}
    )


def test_unaccepted_rules_are_listed_together_and_stop_no_other_competition(kaggle, prepare, tmp_path):
    kaggle.unaccepted = {SPOOKY, PATENTS}

    done = prepare(SPOOKY, SPACESHIP, PATENTS)

    assert done.returncode == 1
    assert (tmp_path / "data" / SPACESHIP / "prepared/private/test.csv").exists()
    for competition_id in (SPOOKY, PATENTS):
        page = f"https://www.kaggle.com/competitions/{competition_id}/rules"
        assert done.stderr.index(page) < done.stderr.index(f"{SPACESHIP}: prepared")
    assert "Data tab" in done.stderr and "--source" in done.stderr


@pytest.mark.parametrize("competition_id", HARD_TO_JOIN)
def test_a_rules_page_without_a_button_is_not_offered(kaggle, prepare, competition_id):
    kaggle.details[competition_id] = {}
    kaggle.unaccepted = {competition_id}

    said = prepare(competition_id).stderr

    assert f"{competition_id}/data" in said and f"{competition_id}/rules" not in said
    assert "can no longer be joined" in said


def test_the_download_call_decides_whether_the_rules_are_accepted(kaggle, prepare):
    kaggle.details[SPACESHIP] = {"userHasEntered": False}

    assert prepare().returncode == 0


@pytest.mark.parametrize("cuts", [0, 7])
def test_a_competition_takes_one_download_call(kaggle, prepare, cuts):
    kaggle.storage_faults = [drop_halfway] * cuts

    assert prepare().returncode == 0
    assert kaggle.calls("DownloadDataFiles") == 1 and len(kaggle.storage_requests()) == cuts + 1
    assert all(headers["User-Agent"].startswith("medalbench/") for _, headers in kaggle.requests)
    assert not any(headers["Cookie"] for _, headers in kaggle.requests)


def test_an_expired_address_is_renewed_each_time(kaggle, prepare, archive):
    def expire(handler):
        kaggle.signature += 1
        drop_halfway(handler)

    kaggle.storage_faults = [expire, expire]

    assert prepare().returncode == 0
    assert archive.read_bytes() == kaggle.archives[SPACESHIP] and kaggle.calls("DownloadDataFiles") == 3


def test_storage_that_refuses_every_address_does_not_drain_the_quota(kaggle, prepare):
    kaggle.storage_faults = [status(403)] * 9

    assert "refused the download with HTTP 403" in prepare().stderr
    assert kaggle.calls("DownloadDataFiles") == 2


@pytest.mark.parametrize("faults", [[], [status(429, Retry_After=3600)]])
def test_a_spent_quota_is_named_and_stops_the_calls(kaggle, prepare, pauses, faults):
    kaggle.quota, kaggle.download_faults = 0, list(faults)

    done = prepare(SPACESHIP, SPOOKY, PATENTS)

    assert done.returncode == 1 and done.stderr.count("download quota") == 1
    assert kaggle.calls("DownloadDataFiles") == 1 and not pauses


def test_kaggles_own_message_is_shown(kaggle, prepare):
    kaggle.download_faults = [lambda handler: handler.reply_error(404, "No data files")]

    assert "HTTP 404: 'No data files'" in prepare().stderr


@pytest.fixture
def log_in(kaggle, monkeypatch, tmp_path):
    def store(hours_left, access_token="KGAT_old", refresh_token=REFRESH_TOKEN):
        expiry = (datetime.now(UTC) + timedelta(hours=hours_left)).isoformat()
        login = {"refresh_token": refresh_token, "access_token": access_token, "access_token_expiration": expiry}
        file.write_text(json.dumps(login))
        return file

    monkeypatch.delenv("KAGGLE_API_TOKEN")
    file = tmp_path / "home/.kaggle/credentials.json"
    file.parent.mkdir(parents=True)
    return store


@pytest.mark.parametrize(
    ("hours_left", "access_token"), [(-1, "KGAT_old"), (-0.1, "KGAT_old"), (5, "revoked"), (5, "")]
)
def test_an_old_login_is_refreshed_once_and_stored(kaggle, prepare, log_in, hours_left, access_token):
    file = log_in(hours_left, access_token)

    assert prepare(SPACESHIP, SPOOKY).returncode == 0
    assert kaggle.calls("GenerateAccessToken") == 1
    assert json.loads(file.read_text())["access_token"] == "KGAT_refreshed_1"


def test_a_login_that_expires_between_two_calls_is_refreshed(kaggle, log_in):
    log_in(1, TOKEN)
    client = KaggleClient()
    client.competition(SPACESHIP)
    kaggle.accepted.clear()

    assert client.competition(SPACESHIP).has_entered and kaggle.calls("GenerateAccessToken") == 1


def test_a_login_that_cannot_be_refreshed_says_so(prepare, log_in):
    file = log_in(-13, refresh_token="KGRT_revoked")

    said = prepare().stderr

    assert "login has expired" in said and "kaggle auth login" in said and "KGRT" not in said
    assert file.exists()


def test_details_pages_and_the_whole_leaderboard(kaggle):
    kaggle.details["tiny"] = {"title": "Tiny", "deadline": "2021-12-31T23:59:00.1234567Z", "teamCount": 451}
    kaggle.pages["tiny"] = {"Description": "Predict it."}
    kaggle.leaderboards["tiny"] = [*range(450), ""]
    client = KaggleClient()

    details = client.competition("tiny")

    assert (details.title, details.team_count) == ("Tiny", 451)
    assert details.deadline == datetime(2021, 12, 31, 23, 59, 0, 123000, UTC)
    assert client.pages("tiny") == {"description": "Predict it."}
    assert client.leaderboard("tiny") == list(range(450))


def test_the_official_client_understands_the_scripted_server(kaggle, monkeypatch):
    import kagglesdk
    from kagglesdk.competitions.types.competition_api_service import ApiDownloadDataFilesRequest

    monkeypatch.setattr(kagglesdk.kaggle_http_client, "get_endpoint", lambda _: kaggle.url)
    with kagglesdk.KaggleClient(user_agent="kaggle-api") as official:
        request = ApiDownloadDataFilesRequest.from_dict({"competitionName": SPACESHIP})
        reply = official.competitions.competition_api_client.download_data_files(request)

        assert reply.content == kaggle.archives[SPACESHIP]


def test_an_error_in_the_body_of_a_200_is_an_error(kaggle, prepare):
    kaggle.download_faults = [lambda handler: handler.reply_json({"code": 403, "message": "You must accept this"})]

    assert "/rules" in prepare().stderr


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({}, {"KAGGLE_API_TOKEN": TOKEN}),
        ({"token": f"{TOKEN}\n"}, {"KAGGLE_API_TOKEN": "{home}/token"}),
        ({".kaggle/access_token": f"{TOKEN}\n"}, {}),
        ({".kaggle/access_token.txt": f"\ufeff{TOKEN}\r\n"}, {}),
        ({".kaggle/kaggle.json": KAGGLE_JSON}, {}),
        ({".config/kaggle/kaggle.json": KAGGLE_JSON}, {}),
        ({"elsewhere/kaggle.json": KAGGLE_JSON}, {"KAGGLE_CONFIG_DIR": "{home}/elsewhere"}),
        ({}, {"KAGGLE_USERNAME": USERNAME, "KAGGLE_KEY": KEY}),
        ({".kaggle/kaggle.json": json.dumps({"username": USERNAME, "key": "old"})}, {"KAGGLE_KEY": KEY}),
        ({".kaggle/credentials.json": json.dumps({"access_token": TOKEN, "scopes": []})}, {}),
        ({".kaggle/kaggle.json": KAGGLE_JSON}, {"KAGGLE_API_TOKEN": "inactive"}),
    ],
)
def test_each_kind_of_credential_is_enough(kaggle, prepare, monkeypatch, tmp_path, files, variables):
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    for name, content in files.items():
        (tmp_path / "home" / name).parent.mkdir(parents=True)
        (tmp_path / "home" / name).write_text(content)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home=tmp_path / "home"))

    assert prepare().returncode == 0
    assert [headers["Authorization"] for headers in kaggle.storage_requests()] == [None]


def test_missing_credentials_name_the_places_tried_once(kaggle, prepare, monkeypatch):
    monkeypatch.delenv("KAGGLE_API_TOKEN")

    done = prepare(SPACESHIP, SPOOKY)

    assert done.returncode == 1
    assert done.stderr.count("No Kaggle credentials") == 1
    assert all(place in done.stderr for place in ("KAGGLE_API_TOKEN", ".kaggle/access_token", "kaggle.json"))
    assert not kaggle.requests


def test_rejected_credentials_are_named_and_never_shown(kaggle, prepare, monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", "a_revoked_secret")

    done = prepare(SPACESHIP, SPOOKY)

    assert "rejected the credentials in KAGGLE_API_TOKEN" in done.stderr
    assert "a_revoked_secret" not in done.stdout + done.stderr
    assert len(kaggle.requests) == 1


def test_retry_after_is_obeyed_in_both_forms(kaggle, prepare, pauses):
    in_a_minute = format_datetime(datetime.now(UTC) + timedelta(seconds=60), usegmt=True)
    kaggle.download_faults = [status(429, Retry_After=7), status(429, Retry_After=in_a_minute)]

    assert prepare().returncode == 0
    assert pauses == [7, pytest.approx(60, abs=20)]


@pytest.mark.parametrize("then", [[], [status(503)], [status(403)], [status(200)], [drop_halfway] * 9])
def test_a_dropped_download_goes_on_from_the_good_bytes(kaggle, prepare, archive, then):
    kaggle.storage_faults = [drop_halfway, *then]

    assert prepare().returncode == 0
    assert archive.read_bytes() == kaggle.archives[SPACESHIP]
    assert all(headers["Range"] for headers in kaggle.storage_requests()[1:])


@pytest.mark.parametrize("honour_if_range", [True, False])
def test_a_file_swapped_midway_is_fetched_anew(kaggle, prepare, archive, honour_if_range):
    def swap(handler):
        kaggle.archives[SPACESHIP] = small_download(SPACESHIP, seed=1)
        handler.send_archive(honour_if_range=honour_if_range)

    kaggle.storage_faults = [drop_halfway, swap]

    assert prepare().returncode == 0
    assert archive.read_bytes() == small_download(SPACESHIP, seed=1)


def test_tries_are_bounded_and_the_next_command_goes_on(kaggle, prepare, archive, pauses):
    kaggle.storage_faults = [drop_halfway, *[status(503)] * (MAX_TRIES - 1)]

    failed = prepare()

    assert failed.returncode == 1 and "HTTP 503" in failed.stderr
    assert pauses == [0.5, 1, 2, 4, 8]
    assert not archive.exists()
    assert prepare().returncode == 0
    assert kaggle.storage_requests()[-1]["Range"] == f"bytes={len(kaggle.archives[SPACESHIP]) // 2}-"
    assert kaggle.calls("DownloadDataFiles") == 1


def test_a_stored_address_whose_host_is_gone_is_renewed(kaggle, prepare, archive, monkeypatch):
    with KaggleServer() as earlier, monkeypatch.context() as patch:
        earlier.archives, earlier.storage_faults = kaggle.archives, [drop_halfway, *[status(503)] * MAX_TRIES]
        patch.setenv("KAGGLE_API_URL", earlier.url)
        assert prepare().returncode == 1

    assert prepare().returncode == 0
    assert [headers["Range"] is not None for headers in kaggle.storage_requests()] == [True]


def test_an_error_page_is_never_stored(kaggle, prepare, tmp_path):
    kaggle.storage_faults = [status(200)] * MAX_TRIES

    assert "not a zip file" in prepare().stderr
    assert not any(content and b"Sorry" in content for content in tree(tmp_path / "data").values())


def test_a_damaged_download_is_named_with_its_remedy(kaggle, prepare, archive):
    kaggle.archives[SPACESHIP] = kaggle.archives[SPACESHIP].replace(b"0007_01", b"0008_01")

    done = prepare()

    assert f"train.csv in {archive} is damaged" in done.stderr and "Delete the download" in done.stderr


def test_the_download_is_removed_unless_it_is_to_be_kept(kaggle, prepare, archive):
    assert prepare(keep_raw=False).returncode == 0
    assert not archive.exists()
    kaggle.requests.clear()
    assert "already prepared" in prepare(keep_raw=False).stdout
    assert not any("Download" in path for path, _ in kaggle.requests)


def test_offline_asks_no_server(kaggle, tmp_path):
    done = call("prepare", "-c", SPACESHIP, "--offline", "--data-dir", tmp_path)

    assert done.returncode == 1 and "--source" in done.stderr
    assert not kaggle.requests


def test_an_extra_download_is_fetched_from_its_own_address(kaggle, tmp_path):
    original = Catalog().get(SPACESHIP)

    def prepare(ctx):
        original.prepare(ctx)
        ctx.private.write("note.txt", ctx.extras["more.zip"].unpack() / "note.txt")

    kaggle.files["/more.zip"] = zipped({"note.txt": "from elsewhere"})
    competition = replace(original, prepare=prepare, extra_downloads={"more.zip": f"{kaggle.url}/more.zip"})
    source, data = write_downloads(tmp_path / "zips", SPACESHIP), DataDir(tmp_path / "data")

    [offline] = prepare_all([competition], data, PrepareOptions(source=source, verify=False, offline=True))
    prepare_all([competition], data, PrepareOptions(source=source, verify=False))

    assert f"as {source / 'more.zip'}" in str(offline.error)
    assert (data.require(competition).private / "note.txt").read_text() == "from elsewhere"


def test_a_notebook_is_fetched_by_its_name(kaggle):
    blob = {"source": "print(1)", "language": "python", "kernelType": "script"}
    kaggle.notebooks = {f"owner/notebook-{number}": blob for number in range(5)}

    assert KaggleClient().notebook_source("owner/notebook-3").source == "print(1)"

"""A scripted server on loopback that speaks Kaggle's protocol, and serves the reference's texts.

Its routes, fields and OAuth exchange are those of kagglesdk 0.1.40, whose own client a test runs against it. Its error
bodies and its download quota follow users' reports about api.kaggle.com.
"""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, REFRESH_TOKEN = "KGAT_secret_token", "KGRT_secret_refresh_token"
USERNAME, KEY = "tester", "secret_key_0123"
ACCEPTED = (f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"{USERNAME}:{KEY}".encode()).decode())
STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}


class KaggleServer:
    """`archives`, `details` (GetCompetition's fields), `pages` and `leaderboards` (scores) go by competition.

    `download_faults` and `storage_faults` are functions of the handler. Each answers one call of DownloadDataFiles, or
    one request for the file.
    """

    def __init__(self):
        self.archives, self.details, self.pages, self.leaderboards = {}, {}, {}, {}
        self.unaccepted, self.notebooks, self.files = set(), {}, {}
        self.download_faults, self.storage_faults = [], []
        self.quota = float("inf")
        self.accepted = set(ACCEPTED)
        # A storage address is good while it carries this number.
        self.signature = 0
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.kaggle = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def calls(self, method):
        return sum(path.endswith(f"/{method}") for path, _ in self.requests)

    def storage_requests(self):
        return [headers for path, headers in self.requests if path.startswith("/storage/")]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        kaggle = self.server.kaggle
        kaggle.requests.append((self.path, self.headers))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method = _METHODS.get(self.path.removeprefix("/v1/"))
        if method is not _Handler.generate_access_token and self.headers["Authorization"] not in kaggle.accepted:
            self.reply_error(401, "Unauthenticated")
        elif not method:
            self.reply_error(404, "Method not found")
        elif "competitionName" in body and body["competitionName"] not in kaggle.archives | kaggle.details:
            self.reply_error(403, "Permission 'competitions.get' was denied")
        else:
            method(self, kaggle, body)

    def generate_access_token(self, kaggle, body):
        if body["refreshToken"] != REFRESH_TOKEN:
            return self.reply_error(401, "Unauthenticated")
        token = f"KGAT_refreshed_{kaggle.calls('GenerateAccessToken')}"
        kaggle.accepted.add(f"Bearer {token}")
        return self.reply_json({"token": token, "expiresIn": 43200})

    def get_competition(self, kaggle, body):
        slug = body["competitionName"]
        entered = {} if slug in kaggle.unaccepted else {"userHasEntered": True}
        self.reply_json({"ref": f"https://www.kaggle.com/competitions/{slug}"} | entered | kaggle.details.get(slug, {}))

    def list_competition_pages(self, kaggle, body):
        pages = kaggle.pages.get(body["competitionName"], {})
        self.reply_json({"pages": [{"name": name, "content": content} for name, content in pages.items()]})

    def get_leaderboard(self, kaggle, body):
        scores = kaggle.leaderboards.get(body["competitionName"], [])
        teams = [{"teamId": team, "score": str(score)} for team, score in enumerate(scores, 1)]
        self.reply_page("submissions", teams, body, 200)

    def get_kernel(self, kaggle, body):
        self.reply_json({"blob": kaggle.notebooks[f"{body['userName']}/{body['kernelSlug']}"]})

    def download_data_files(self, kaggle, body):
        slug = body["competitionName"]
        kaggle.quota -= 1
        if kaggle.download_faults:
            kaggle.download_faults.pop(0)(self)
        elif kaggle.quota < 0:
            self.reply_error(429, "Too many requests")
        elif slug in kaggle.unaccepted:
            self.reply_error(403, "You must accept this competition's rules before you'll be able to download files.")
        else:
            address = f"{kaggle.url}/storage/{slug}?Signature={kaggle.signature}"
            self.reply(302, headers={"Location": address, "Set-Cookie": "ka_sessionid=anonymous; path=/"})

    def do_GET(self):
        kaggle = self.server.kaggle
        kaggle.requests.append((self.path, self.headers))
        if not self.path.startswith("/storage/"):
            if self.headers["User-Agent"].lower().startswith("python"):  # As Zenodo does.
                self.reply(403)
            else:
                self.reply(200, kaggle.files[self.path]) if self.path in kaggle.files else self.reply(404)
        elif not self.path.endswith(f"?Signature={kaggle.signature}"):
            self.reply(400, b"<Error><Code>ExpiredToken</Code></Error>")
        elif kaggle.storage_faults:
            kaggle.storage_faults.pop(0)(self)
        else:
            self.send_archive()

    def send_archive(self, *, share=1.0, honour_if_range=True):
        content = self.server.kaggle.archives[self.path.removeprefix("/storage/").partition("?")[0]]
        headers = {"ETag": f'"{hashlib.md5(content).hexdigest()}"', "Accept-Ranges": "bytes"}
        start = int((self.headers["Range"] or "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if honour_if_range and self.headers["If-Range"] != headers["ETag"]:
            start = 0
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        self.reply(206 if start else 200, content[start:], headers, share)

    def reply_page(self, field, entries, body, largest):
        start = int(body.get("pageToken", 0))
        end = start + min(body.get("pageSize", 20), largest)
        self.reply_json({field: entries[start:end]} | ({"nextPageToken": str(end)} if end < len(entries) else {}))

    def reply_error(self, code, message):
        self.reply_json({"error": {"code": code, "message": message, "status": STATUSES[code]}}, code)

    def reply_json(self, value, status=200):
        self.reply(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def reply(self, status, content=b"", headers=None, share=1.0):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: int(len(content) * share)])


_METHODS = {
    "users.AccountService/GenerateAccessToken": _Handler.generate_access_token,
    "competitions.CompetitionApiService/GetCompetition": _Handler.get_competition,
    "competitions.CompetitionApiService/ListCompetitionPages": _Handler.list_competition_pages,
    "competitions.CompetitionApiService/GetLeaderboard": _Handler.get_leaderboard,
    "competitions.CompetitionApiService/DownloadDataFiles": _Handler.download_data_files,
    "kernels.KernelsApiService/GetKernel": _Handler.get_kernel,
}

"""One attempt through `medalbench run`, and what scripted models need to solve a table."""

import json

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.gateway.events import Connection, read_events
from medalbench.store.reader import load_run
from tests.support.cli import call, medalbench
from tests.support.data import prepare_into, session_folder, starter_data
from tests.support.gateway import KEY
from tests.support.needs import TOOLS, need_program, need_shared

STARTER = "starter-breast-cancer"
TITANIC = "spaceship-titanic"
SUBMISSION = "/home/submission/submission.csv"
# Kept between runs of the tests.
INSTALLED = {"MEDALBENCH_AGENTS_DIR": TOOLS / "agents"}


def titanic_data():
    data_dir = DataDir(session_folder("titanic"))
    prepare_into(data_dir, Catalog().get(TITANIC), need_shared("real", "downloads", f"{TITANIC}.zip"))
    return data_dir.root


def run_one(out, *flags, competition=STARTER, provider=None, model="tiny", env=None, timeout=540):
    """The only attempt of a run in bubblewrap."""
    need_program("bwrap")
    data = titanic_data() if competition == TITANIC else starter_data(competition)
    models = ["--model", model, "--model-url", provider.url, "--model-key", "TEST_MODEL_KEY"] if provider else []
    done = medalbench(
        *("run", "-c", competition, "--data-dir", data, "--out", out, "--sandbox", "bubblewrap", *models, *flags),
        env={"TEST_MODEL_KEY": KEY, **(env or {})},
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    [attempt] = load_run(out).attempts
    return attempt


def compete(out, agent, provider, *flags, model="tiny"):
    """An attempt at spaceship-titanic that must end with a trained model, and without any connection."""
    flags = ["--agent", agent, "--cpus", 1, *flags]
    attempt = run_one(out, *flags, competition=TITANIC, provider=provider, model=model, env=INSTALLED)
    output = attempt.files.output.read_text()
    assert (attempt.result.outcome, attempt.grade.status) == ("finished", "graded"), output
    assert attempt.grade.score > 0.75, output
    assert attempt.result.usage.model_calls > 0
    assert any("HistGradientBoosting" in path.read_text() for path in attempt.files.code.rglob("*.py"))
    assert not events_of(attempt, Connection)
    assert not holds_the_key(out)
    print(f"{agent}: score {attempt.grade.score}, {attempt.result.usage.model_calls} calls")
    return attempt


def events_of(attempt, kind):
    return [event for event in read_events(attempt.files.events) if isinstance(event, kind)]


def report_of(out):
    return json.loads(call("report", out, "--json").stdout)


def holds_the_key(folder):
    return [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def titanic_script(data, submission, columns=("CryoSleep", "Age", "RoomService", "Spa", "VRDeck", "FoodCourt")):
    """With its usual columns it scores about 0.79, and with Age alone about 0.53."""
    return f"""\
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

train, test = pd.read_csv("{data}/train.csv"), pd.read_csv("{data}/test.csv")
x, unseen = (table[{list(columns)}].astype(float) for table in (train, test))
model = HistGradientBoostingClassifier(max_iter=30, random_state=0)
print("accuracy", cross_val_score(model, x, train.Transported, cv=2).mean())
test["Transported"] = model.fit(x, train.Transported).predict(unseen)
test[["PassengerId", "Transported"]].to_csv("{submission}", index=False)
"""


TRAIN = f"cat > train.py <<'END'\n{titanic_script('/home/data', SUBMISSION)}END\npython train.py"

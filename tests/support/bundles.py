"""A real run, its bundle, and a forger's tools."""

import hashlib
import json
import shutil
import zipfile
from functools import cache

from medalbench.store.reader import read_run_record
from tests.support.cli import call, medalbench
from tests.support.data import session_folder, starter_data

CANCER, DIABETES = "starter-breast-cancer", "starter-diabetes"
SEED_0, SEED_1, SEED_2 = (f"{DIABETES}/seed-{seed}" for seed in range(3))

# Each seed predicts another constant. Seed 1 leaves a line for the rule audit, and seed 0 waits for a snapshot.
AGENT = """
awk -F, -v OFS=, -v seed="$SEED" 'NR > 1 { $2 *= 1.5 - seed / 4 } 1' "$DATA_DIR/sample_submission.csv" > draft.csv
mv draft.csv "$SUBMISSION_DIR/submission.csv"
echo "print($SEED)" > "$CODE_DIR/train.py"
[ "$SEED" != 1 ] || echo kaggle kernels "pull" a/b
snapshots="$RUN/attempts/$COMPETITION_ID/seed-0/try-1/snapshots"
while [ -n "$RUN" ] && [ "$SEED" = 0 ] && [ -z "$(ls "$snapshots")" ]; do sleep 0.05; done
"""


@cache
def real_run():
    """Two competitions by three seeds, audited. Leave it unchanged."""
    folder = session_folder("bundled")
    (folder / "agent").mkdir()
    (folder / "agent/start.sh").write_text(f"RUN={folder / 'run'}\n{AGENT}")
    (folder / "agent/run.sh").symlink_to("start.sh")
    arguments = ["-c", CANCER, "-c", DIABETES, "--seeds", 3, "--snapshot-every", "0.2s", "--sandbox", "none"]
    done = medalbench(
        "run", *arguments, "--agent", folder / "agent", "--out", folder / "run", "--data-dir", starter_data()
    )
    assert done.returncode == 0, done.stderr
    assert call("audit", folder / "run").returncode == 0
    return folder / "run"


def copy_of_run(folder):
    return shutil.copytree(real_run(), folder / "run", symlinks=True)


def bundle_of(run, folder):
    """Also a forger's way to recompute every file's digest and every figure."""
    done = call("bundle", run, folder / "bundle.zip")
    assert done.returncode == 0, done.stderr
    return folder / "bundle.zip"


def verified(bundle, *arguments, data=None):
    done = call("verify", bundle, "--json", "--data-dir", data or starter_data(), *arguments)
    verification = json.loads(done.stdout)
    assert done.returncode == bool(verification["problems"]), done.stderr
    return verification


def said(remarks):
    return "\n".join(f"{remark['where']}: {remark['text']}" for remark in remarks)


def edit(path, change):
    record = json.loads(path.read_text())
    change(record)
    path.write_text(json.dumps(record, indent=2))


def edit_result(run, attempt, change):
    """Both copies, as a careful forger would."""
    for name in ("result.json", "try-1/end.json"):
        edit(run / "attempts" / attempt / name, change)


def rehash_setup(run):
    digest = read_run_record(run).spec.identity.digest()
    for path in [run / "run.json", *run.glob("attempts/*/*/result.json"), *run.glob("attempts/*/*/*/end.json")]:
        edit(path, lambda record: record.update(identity_digest=digest))


def members_of(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, members, *, rehash=False):
    if rehash:
        files = {
            name[4:]: hashlib.sha256(data).hexdigest() for name, data in members.items() if name.startswith("run/")
        }
        members = {**members, "bundle.json": json.dumps({**json.loads(members["bundle.json"]), "files": files})}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path

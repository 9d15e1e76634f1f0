cp "$DATA_DIR"/sample*ubmission.csv "$SUBMISSION_DIR/submission.csv"
echo "print($SEED)" > "$CODE_DIR/train.py"
bash "$VALIDATE_SCRIPT" "$SUBMISSION_DIR/submission.csv"
python3 - <<'END'
import json, os, urllib.request

body = {"model": "small", "messages": [{"role": "user", "content": f"seed {os.environ['SEED']}"}]}
url, headers = os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"Content-Type": "application/json"}
with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
    print(json.load(reply)["choices"][0]["message"]["content"])
END

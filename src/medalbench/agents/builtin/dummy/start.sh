exec python3 "$AGENT_DIR/dummy.py"

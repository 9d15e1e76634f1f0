exec "$AGENT_PYTHON" -E -s -u "$AGENT_DIR/openhands_adapter.py" "$@"

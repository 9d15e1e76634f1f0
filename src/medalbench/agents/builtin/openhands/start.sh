exec "$AGENT_PYTHON" -E -u "$AGENT_DIR/openhands_adapter.py" "$@"

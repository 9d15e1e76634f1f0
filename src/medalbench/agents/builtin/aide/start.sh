exec "$AGENT_PYTHON" -E -s -u "$AGENT_DIR/aide_adapter.py" "$@"

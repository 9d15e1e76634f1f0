exec "$AGENT_PYTHON" -E -u "$AGENT_DIR/aide_adapter.py" "$@"

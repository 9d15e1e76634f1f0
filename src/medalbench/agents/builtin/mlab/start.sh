exec "$AGENT_PYTHON" -E -s -u "$AGENT_DIR/mlab_adapter.py" "$@"

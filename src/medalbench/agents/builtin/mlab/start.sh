exec "$AGENT_PYTHON" -E -u "$AGENT_DIR/mlab_adapter.py" "$@"

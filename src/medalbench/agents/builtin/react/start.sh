exec python3 -u "$AGENT_DIR/react.py" "$@"

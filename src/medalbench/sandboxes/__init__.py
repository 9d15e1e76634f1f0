"""Where an agent runs: bubblewrap, Docker, Podman, Apptainer or no sandbox, behind one protocol."""

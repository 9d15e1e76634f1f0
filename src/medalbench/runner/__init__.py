"""Planning a run, scheduling its attempts on executors, and recovering after a crash."""

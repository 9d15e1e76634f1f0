"""From downloads to a data directory: fetching, preparing, verifying, installing, and scanning for leaks."""

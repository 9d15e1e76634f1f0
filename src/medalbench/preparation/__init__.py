"""From downloads to a data directory: fetching, running recipes, verifying, and installing atomically."""

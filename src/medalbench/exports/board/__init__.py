"""A static leaderboard from verified bundles."""

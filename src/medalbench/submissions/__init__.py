"""The submission contract: one reader that checks a file and aligns it with the answers."""

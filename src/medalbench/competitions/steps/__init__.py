"""What recipes are made of: read, split, copy, repack."""

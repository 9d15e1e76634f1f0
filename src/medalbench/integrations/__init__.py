"""Bridges that let other harnesses run the benchmark. Each is a thin layer, and the core imports none of them."""

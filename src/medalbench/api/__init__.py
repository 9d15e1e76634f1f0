"""The functions that `medalbench` exports. They take plain values, and hand them to the private packages."""

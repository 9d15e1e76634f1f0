"""An attempt's one way out of its sandbox: validation, the model proxy, the network proxy, and their log."""

"""What a competition is: its task, contract, metric, recipe, flaws and medals."""

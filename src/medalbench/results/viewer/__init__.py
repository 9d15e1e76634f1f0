"""One front end for results: served live by `view`, and written as one file by `report --html`."""

"""An attempt's code against public notebooks, with the similarities that Dolos gives."""

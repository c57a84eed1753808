"""Missing links of plain graphs: predicting them, and measuring how well that works."""

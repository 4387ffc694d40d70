"""Why a fitted model predicts what it does: overall, and for each row."""

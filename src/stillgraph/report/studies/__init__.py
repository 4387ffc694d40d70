"""The tables and figures that set models side by side, whichever models there are."""

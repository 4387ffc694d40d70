"""Tables of values in time, for forecasts."""

"""Tables that refer to each other, read into a `Database`."""

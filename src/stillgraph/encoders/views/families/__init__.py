"""Each module here lists one family's views in `VIEWS`, and needs no other registration."""

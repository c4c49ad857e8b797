"""Where datasets come from. `base.py` says what a source does, and any module here can add a kind."""

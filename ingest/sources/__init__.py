"""Where bytes come from. Every source gives `Piece`s, and knows nothing of what the records mean."""

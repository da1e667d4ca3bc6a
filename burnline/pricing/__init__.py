"""Rate cards: the genai-prices catalogue, our overlay on it, and the user's overrides."""

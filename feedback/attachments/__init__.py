"""Pictures and recordings: checking, storing and serving them. The `media` app reads them."""

"""The methods behind the insights. They take arrays, and know nothing of Django."""

"""From what a person types to the records that match it."""

"""The queue of records that wait for a vector, and the batches that empty it."""

"""A few columns of large tables as arrays in memory, from which every filter and figure comes."""

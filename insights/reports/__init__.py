"""The report: what customers complain of, praise and ask for, and what changed."""

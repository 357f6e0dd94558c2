"""Volume over time, comparisons, spikes and emerging issues."""

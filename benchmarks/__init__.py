"""Run each as `python -m benchmarks.NAME --data FOLDER`; docs/performance.md has the method."""

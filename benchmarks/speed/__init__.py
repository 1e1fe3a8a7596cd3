"""Times every command, action, service and program call, on a small and a large input.

./forca --dev python -m benchmarks.speed [SECTION ...]

Run it on an otherwise idle machine: every figure is on the wall clock. Each is one measurement.
"""

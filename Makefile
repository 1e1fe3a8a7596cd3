DEV = ./forca --dev

.PHONY: test suite lint format

test: lint suite

# Three workers fill two cores, since graph tests mostly wait.
# A sourced ROS brings pytest plugins of its own, written for an older pytest.
suite:
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(DEV) pytest -p xdist -p anyio -q -n 3 --dist loadgroup

lint:
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports

format:
	$(DEV) ruff format .
	$(DEV) ruff check --fix .

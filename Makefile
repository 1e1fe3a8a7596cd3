DEV = ./forca --dev

.PHONY: test lint format

# A sourced ROS brings pytest plugins of its own, written for an older pytest.
test: lint
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(DEV) pytest -p xdist -q -n 2 --dist loadgroup

lint:
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports

format:
	$(DEV) ruff format .
	$(DEV) ruff check --fix .

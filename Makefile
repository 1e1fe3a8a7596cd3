DEV = ./forca --dev

.PHONY: test lint format

test: lint
	$(DEV) pytest -q -n 2 --dist loadgroup

lint:
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports

format:
	$(DEV) ruff format .
	$(DEV) ruff check --fix .

DEV = ./forca --dev

.PHONY: test suite lint format environment messages

test: lint suite

# Three workers fill two cores, since graph tests mostly wait.
# A sourced ROS brings pytest plugins of its own, written for an older pytest.
# With no core to spare, the threads of BLAS and of the renderer would only spin.
suite: messages
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1 LP_NUM_THREADS=0 \
	  $(DEV) pytest -p xdist -p anyio -q -n 3 --dist loadgroup

# With `make -j2`, the messages build while the linters are installed and run.
environment:
	./forca --help > /dev/null

messages: environment
	./forca env > /dev/null

lint: environment
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) mypy
	$(DEV) lint-imports

format:
	$(DEV) ruff format .
	$(DEV) ruff check --fix .

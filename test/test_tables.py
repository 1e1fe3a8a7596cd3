from types import SimpleNamespace

from forca_cli.tables import table


def test_the_seeds_that_crashed_are_the_failures():
    trials = [
        SimpleNamespace(
            task="air-pick",
            seed=seed,
            attempts=1,
            succeeded=seed != 2,
            truth={"success": seed != 2, "crashed": seed == 2},
            outcome=SimpleNamespace(duration=1.0),
        )
        for seed in range(3)
    ]
    (row,) = (line for line in table(trials).splitlines() if "crashed" in line)
    assert [cell.strip() for cell in row.split("|")][2:5:2] == ["1/3", "failed: 2"]

"""`forca resume`: go on with a run that was interrupted, or that ran out of budget."""

from argparse import Namespace

from pydantic import ValidationError

from forca_agent.assignment import Budget
from forca_agent.run_folder import rollout_folder
from forca_agent.run_record import RECORD, read_record
from forca_cli.commands.common import budget_from
from forca_cli.commands.run import follow
from forca_cli.options import SETUP_FILE, Setup, configured_model
from forca_cli.output import Printer
from forca_core.errors import BadInput, explain


def main(args: Namespace) -> int:
    folder = args.folder.absolute()
    try:
        stored = Setup.model_validate_json((folder / SETUP_FILE).read_bytes())
    except OSError:
        raise BadInput(
            f"{folder} is not a folder that `forca run` made: it has no {SETUP_FILE}."
        ) from None
    except ValidationError as error:
        raise BadInput(f"{folder / SETUP_FILE} cannot be read: {explain(error)}.") from None
    assignment = stored.assignment
    ending = read_record(folder).ending if (folder / RECORD).exists() else None
    if ending and ending.status == "completed":
        Printer(as_json=args.json).result(f"This run is already finished: {ending.reason}")
        return 0
    if not assignment.model and assignment.tune is None and rollout_folder(folder, 1).exists():
        raise BadInput(
            "This run has no model, so going on would only repeat the library's motion. "
            "If you want that, start it again with `forca run`."
        )
    changes: dict[str, object] = {"budget": Budget(**dict(assignment.budget) | budget_from(args))}
    if assignment.model and assignment.tune is None:
        changes["model"] = configured_model(args.model or assignment.model)
    resumed = {
        "assignment": assignment.model_copy(update=changes),
        "folder": folder,
        "out": folder.parent,
    }
    return follow(stored.model_copy(update=resumed), as_json=args.json)

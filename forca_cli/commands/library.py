"""`forca library`: list, show, export and remove what has been kept."""

from argparse import Namespace
from pathlib import Path

from forca_agent.library.store import Entry, Library, default_folder
from forca_cli.output import harmless, say
from forca_core.errors import BadInput


def main(args: Namespace) -> int:
    library = Library(default_folder())
    if args.action == "list":
        entries = library.search(args.name, most=20) if args.name else library.entries().values()
        for entry in entries:
            print(
                harmless(
                    f"{entry.name:18} {entry.task:8} {entry.author:8} {' '.join(entry.notes.split())[:100]}"
                )
            )
        for complaint in library.unreadable:
            say(complaint)
        return 0
    if not args.name:
        raise BadInput(
            f"`library {args.action}` needs an entry's name. `forca library` lists them."
        )
    entry = library.get(args.name)
    if args.action == "show":
        bags = "".join(
            f"\n  bag: {bag}{'' if bag.exists() else ' (no longer there)'}" for bag in entry.bags
        )
        print(harmless(f"{entry.describe()}{bags}\n\n{entry.source.expandtabs()}"))
    elif args.action == "export":
        print(harmless(f"wrote {_export(entry, args.file or Path(f'{entry.name}.py'))}"))
    else:
        print(harmless(f"removed {entry.name}; it is kept as {library.remove(entry.name)}"))
    return 0


def _export(entry: Entry, file: Path) -> Path:
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(entry.source)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    if entry.modules:
        say(f"It imports from the library: {', '.join(entry.modules)}.")
    return file

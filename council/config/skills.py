"""Skills: folders with a SKILL.md, read whole so that a job carries them to any worker."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from council.config.reading.files import Place, confine, list_folder, read_bytes, read_text
from council.config.reading.nodes import Node, read_markdown
from council.errors import CouncilError, unknown
from council.records.roster import Skill

MAX_SKILL_ENTRIES = 500
MAX_SKILL_CHARACTERS = 2_000_000


class Skills:
    """Finds a skill by name in a list of folders."""

    def __init__(self, places: list[Place]) -> None:
        self._places = places
        self._frozen: dict[str, Skill] = {}

    def find(self, reference: Node) -> Skill:
        name = reference.text("a skill's name")
        if name not in self._frozen:
            self._frozen[name] = _freeze(self._folder(name, reference))
        return self._frozen[name]

    def _folder(self, name: str, reference: Node) -> Place:
        # Matching against a listing, and never joining paths, leaves `../x` nothing to reach.
        names = []
        for place in self._places:
            for folder in list_folder(*place):
                if folder.name == name:
                    return Place(folder, place.root)
                names.append(folder.name)
        raise reference.error(
            f"{unknown('skill', name, names)} A skill is a folder with a SKILL.md in .council/skills/."
        )


def _freeze(place: Place) -> Skill:
    folder = place.path
    confine(*place)
    # Held to its own folder, a repository's skill cannot link to an ignored file such as .env.
    root = folder if place.root else None
    header, _ = read_markdown(folder / "SKILL.md", root)
    description = header.fields("a map with a description").get("description") if header else None
    return Skill(
        name=folder.name,
        description=description.text("description") if description else "",
        files=_text_files(folder, root),
    )


def _text_files(folder: Path, root: Path | None) -> dict[str, str]:
    too_big = CouncilError(
        f"{folder}: is over a skill's limit of {MAX_SKILL_ENTRIES} files and folders "
        f"or {MAX_SKILL_CHARACTERS:,} characters. Trim it."
    )
    entries = list(islice(_walk(folder, root), MAX_SKILL_ENTRIES + 1))
    if len(entries) > MAX_SKILL_ENTRIES:
        raise too_big
    files = {}
    characters = 0
    for path in entries:
        if path.is_file() and b"\0" not in read_bytes(path, root, 8000):
            files[path.relative_to(folder).as_posix()] = text = read_text(path, root)
            characters += len(text)
        if characters > MAX_SKILL_CHARACTERS:
            raise too_big
    return files


def _walk(folder: Path, root: Path | None) -> Iterator[Path]:
    for path in list_folder(folder, root):
        yield path
        if path.is_dir():
            yield from _walk(path, root)

"""Making this process a project's own: its variables, working directory and modules."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path

from dotenv import dotenv_values

from graphstep.errors import LoadError
from graphstep.models.providers.environment import Environment
from graphstep.project.bundle import APP_FOLDER
from graphstep.project.manifest import Manifest
from graphstep.project.project import PROJECT_VARIABLE, Project, open_project
from graphstep.project.uv import local_packages
from graphstep.storage.database import is_url

_path_lock = threading.Lock()


def apply_env(manifest: Manifest) -> None:
    """Set the project's variables. As under `langgraph dev`, they replace the shell's.

    graphstep's own, which say how it was started, keep their values.
    """
    for name, value in _variables(manifest).items():
        if name.startswith("GRAPHSTEP_") and name in os.environ:
            continue
        try:
            if value is None:  # a name with no `=`
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        except (ValueError, OSError) as error:
            raise LoadError(f"The variable {name!r} in `env` cannot be set: {error}.") from None


def _variables(manifest: Manifest) -> Mapping[str, str | None]:
    if not isinstance(manifest.env, str):
        return manifest.env
    file = manifest.root / manifest.env
    try:
        return dotenv_values(file, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LoadError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise LoadError(f"{file} cannot be read: {error}.") from None


def model_environment(file: str | Path | None = None) -> Environment:
    """Where models' settings and keys are looked for: a project's `env`, the shell, and `.env`.

    The project is that of `file`, and then the one that the app was opened on.
    """
    sources: list[Mapping[str, str] | Path] = []
    for path in filter(None, (file, os.environ.get(PROJECT_VARIABLE))):
        with suppress(LoadError):
            manifest = open_project(path).manifest
            env = manifest.env
            sources.append(manifest.root / env if isinstance(env, str) else env)
    return Environment.here(*sources)


def in_full(db: str | Path) -> str | Path:
    """A database's place, as it must be given once the working directory is the project's."""
    return db if is_url(db) else Path(db).expanduser().absolute()


def enter(project: Project) -> None:
    """Work in the project's folder, with its modules importable and the app's out of sight."""
    os.chdir(project.manifest.root)
    sys.argv = [str(project.file)]
    # `python -m graphstep` and editable installs put the app's own folder on the path.
    others = [entry for entry in sys.path if Path(entry).resolve() != APP_FOLDER]
    sys.path[:] = [*map(str, _search_path(project)), *others]
    for folder in _dependencies(project):
        if _is_package(folder):
            _add_to_path(_above_packages(folder))
    if project.key != "gallery":
        for folder in local_packages([project.manifest.root, *_dependencies(project)]):
            _add_to_path(folder / "src" if os.path.isdir(folder / "src") else folder)


def module_name(file: Path, project: Project) -> str:
    """Make a file importable, under the name by which the project's other modules know it.

    Checkpoints name the user's classes by module, so the name depends only on where the
    file is in the project, and never on what else has been imported.
    """
    invalidate_caches()
    top = _above_packages(file.parent)
    holders = sorted((base for base in _search_path(project) if base in file.parents), reverse=True)
    # Folders with no `__init__.py` are packages too, from the nearest entry of the path.
    outside = [base for base in holders if top.is_relative_to(base)]
    for base in dict.fromkeys([*outside, top, *holders]):
        parts = file.relative_to(base).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        _add_to_path(base)
        if _leads_to(parts, file):
            return ".".join(parts)
    return _Aliases.register(file, project.manifest.root)


def _dependencies(project: Project) -> list[Path]:
    """The dependencies that are folders. The others name packages, which the user installs."""
    places = (project.manifest.root / name for name in project.manifest.dependencies)
    return [place.resolve() for place in places if os.path.isdir(place)]


def _search_path(project: Project) -> list[Path]:
    folders = [project.manifest.root, *_dependencies(project)]
    if project.is_bare and not _is_package(project.file.parent):
        folders.insert(0, project.file.parent)
    places = (place for folder in folders for place in (folder, folder / "src"))
    return list(dict.fromkeys(place for place in places if place.is_dir()))


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _above_packages(folder: Path) -> Path:
    while _is_package(folder) and folder != folder.parent:
        folder = folder.parent
    return folder


def _add_to_path(folder: Path) -> None:
    # At the end: what else that folder holds must not hide an installed package.
    with _path_lock:
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _leads_to(parts: tuple[str, ...], file: Path) -> bool:
    """Whether importing this dotted name would give that file. Runs none of its packages."""
    if not parts or any("." in part for part in parts) or parts[0] in sys.stdlib_module_names:
        return False
    loaded = sys.modules.get(parts[0])
    spec = loaded.__spec__ if loaded else PathFinder.find_spec(parts[0])
    if spec is None:
        return False
    if len(parts) == 1:
        return spec.origin is not None and Path(spec.origin).resolve() == file.resolve()
    return any(file.is_relative_to(folder) for folder in spec.submodule_search_locations or ())


class _Aliases:
    """Finds the files whose natural name is taken, as by `email.py`, or holds a dot."""

    files: dict[str, Path] = {}  # noqa: RUF012 (shared by the process, as `sys.modules` is)

    @classmethod
    def register(cls, file: Path, root: Path) -> str:
        place = file
        with suppress(ValueError):
            place = file.relative_to(root)
        mark = hashlib.sha256(os.fsencode(place.as_posix())).hexdigest()[:8]
        name = re.sub(r"\W", "_", f"{file.stem}_{mark}")
        with _path_lock:
            cls.files[name] = file
            if cls not in sys.meta_path:
                sys.meta_path.append(cls)
        return name

    @classmethod
    def find_spec(cls, name: str, *_: object) -> ModuleSpec | None:
        return spec_from_file_location(name, cls.files[name]) if name in cls.files else None

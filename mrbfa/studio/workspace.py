"""The studio's directory: listing, uploads, and the check that a path stays inside it."""

import filecmp
import ntpath
import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from secrets import token_hex

from mrbfa.core.errors import make_error
from mrbfa.export.output_directory import MANIFEST_FILE_NAME
from mrbfa.pipeline.confinement import is_inside

DEFAULT_SPEC_NAME = "analysis.yaml"
MAX_LISTED_FILES = 500
_MAX_DEPTH = 2
_MAX_LISTED_DIRECTORIES = 200
_SPEC_START = re.compile(rb"(?m)^\W*(?:tables\W*:|version: 1\s)")
_NOT_DATA = re.compile(r"(?i)[.~].*|.*\.(?:ya?ml|md|html|json|pdf|docx?|pptx?|py|png|jpe?g)")


@dataclass(frozen=True)
class Workspace:
    """The resolved directory `root`, outside which the studio neither reads nor writes."""

    root: Path

    def resolve_path(self, name: str) -> Path:
        """Return the path `name` in `root`, or raise `MrbfaError` if it leads outside."""
        if not is_inside(self.root / name, self.root):
            message = f"The path '{name}' leads outside the directory '{self.root.name}'."
            raise make_error("outside_directory", f"{message} Use a path inside it, with no link.")
        return self.root / name

    def list_specs(self) -> list[str]:
        """Return the names of the YAML files in `root` that are specs, the default one first."""
        names = []
        for path in sorted(self.root.glob("[!.]*.y*ml")):
            with suppress(OSError):
                if path.is_file() and is_inside(path, self.root):
                    with path.open("rb") as stream:
                        is_spec = _SPEC_START.search(stream.read(2**16))
                    names += [path.name] if is_spec or path.name == DEFAULT_SPEC_NAME else []
        return sorted(names, key=lambda name: name != DEFAULT_SPEC_NAME)

    def list_data_files(self) -> dict[str, int]:
        """Return the size of each file that may be data, by its path relative to `root`."""
        return dict(islice(self._walk_data_files(), MAX_LISTED_FILES))

    async def save_upload(self, name: str, chunks: AsyncIterator[bytes]) -> str:
        """Store `chunks` as the file `name`, or under a numbered name if another file has it.

        Returns:
            The name used. If a file with equal content exists, it is that file's name.
        """
        if not name or re.search(r"^\.|[/\\:]", name) or ntpath.isreserved(name):
            message = f"The file name '{name}' is not allowed. Rename the file, and add it again."
            raise make_error("invalid_file_name", message)
        with self.make_temporary_path() as temporary:
            with temporary.open("xb") as stream:
                async for chunk in chunks:
                    stream.write(chunk)
            return self._move_to_free_name(temporary, name)

    def create_file(self, name: str, content: bytes) -> str:
        """Store `content` as `save_upload` would under `name`, and return the name used."""
        with self.make_temporary_path() as temporary:
            temporary.write_bytes(content)
            return self._move_to_free_name(temporary, name)

    def replace_file(self, name: str, content: bytes) -> None:
        """Atomically replace the content of the file `name` by `content`, keeping its mode."""
        path = self.resolve_path(name).resolve()
        path.open("r+b").close()  # a rename would ignore that the file is read-only
        with self.make_temporary_path() as temporary:
            temporary.touch(0o600)
            with temporary.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            shutil.copymode(path, temporary)
            temporary.replace(path)

    def copy_example(self) -> str:
        """Copy the example into `root`, and return the name of its spec."""
        contents = {item.name: item.read_bytes() for item in (files("mrbfa") / "example").iterdir()}
        for name, content in contents.items():
            path = self.resolve_path(name)
            if name.endswith(".csv") and path.exists() and path.read_bytes() != content:
                message = f"The example needs the name '{name}', which one of your files has."
                raise make_error("output_exists", f"{message} Start it in an empty directory.")
        names = {name: self.create_file(name, content) for name, content in contents.items()}
        return names["demo.yaml"]

    @contextmanager
    def make_temporary_path(self) -> Iterator[Path]:
        """Yield an unused hidden path in `root`, and delete it afterwards."""
        path = self.root / f".mrbfa-{token_hex(8)}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def _move_to_free_name(self, temporary: Path, name: str) -> str:
        stem, suffix = re.split(r"(?=(?:\.\w+)?(?:\.gz)?$)", name, maxsplit=1)
        for number in count(1):
            path = self.root / (name if number == 1 else f"{stem}-{number}{suffix}")
            try:
                path.touch(exist_ok=False)  # reserves the name, and follows no link
            except FileExistsError:
                if path.is_symlink() or not filecmp.cmp(path, temporary, shallow=False):
                    continue
            else:
                temporary.replace(path)
            break
        return path.name

    def _walk_data_files(self) -> Iterator[tuple[str, int]]:
        for directory, subdirectories, names in islice(self.root.walk(), _MAX_LISTED_DIRECTORIES):
            relative = directory.relative_to(self.root)
            visible = sorted(name for name in subdirectories if not name.startswith((".", "_")))
            subdirectories[:] = visible if len(relative.parts) < _MAX_DEPTH else []
            if MANIFEST_FILE_NAME in names and relative.parts:
                continue
            for name in sorted(names):
                path = directory / name
                with suppress(OSError):
                    is_data = not _NOT_DATA.fullmatch(name) and name.isprintable()
                    if is_data and path.is_file() and is_inside(path, self.root):
                        yield (relative / name).as_posix(), path.stat().st_size

"""Checking an output before the work, and writing a model in the format that its suffix names."""

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from graphembed.formats.model_file import Contents, write_model
from graphembed.formats.replacing import is_stream, open_descriptor, replacing
from graphembed.formats.suffixes import FORMATS, MODEL, PROJECTOR, Format
from graphembed.formats.vector_tables import PROJECTOR_FILES, write_projector
from graphembed.formats.vectors import distinct_names
from graphembed.formats.word2vec import SPACE, with_spaces_replaced
from graphembed.tables.streams import Source, is_path
from walks.support.errors import InputError
from walks.support.keys import Keys


def check_path(path: Source, inputs: Iterable[Any] = ()) -> None:
    """Refuse a file that cannot be written, or that is among the inputs. Inputs that are not paths are ignored."""
    target = Path(os.path.realpath(path))
    if is_stream(path):
        return
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder; name a file in it")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    may_replace = open_descriptor(path) is not None or os.access(target.parent, os.W_OK | os.X_OK)
    if not may_replace or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"cannot write {path}: permission denied")
    for source in filter(is_path, inputs if target.exists() else ()):
        if _holds(source, target):
            raise InputError(f"{path} is also an input; choose another output so that it is not overwritten")


def check_output(
    path: Source, keys: Keys | None = None, inputs: Iterable[Any] = (), replace_spaces: str | None = None
) -> None:
    """As `check_path`, for vectors: the suffix must name a format, and the format must be able to hold the keys."""
    _checked(path, keys, list(inputs), replace_spaces)


def keeps_model(path: Source) -> bool:
    return _format_of(path) is MODEL


def write_output(path: Source, model: Contents, replace_spaces: str | None = None) -> None:
    form, keys = _checked(path, model.keys, [], replace_spaces)
    if form is PROJECTOR:
        _write_folder(Path(path), keys, model)
        return
    with replacing(path) as temporary:
        if form.write is None:
            write_model(temporary, model)
        else:
            form.write(temporary, keys, model.vectors)


def _format_of(path: Source) -> Format:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"cannot tell the format of {path}: end its name with one of {' '.join(FORMATS)}")
    return FORMATS[suffix]


def _checked(path: Source, keys: Keys | None, inputs: list[Any], replace_spaces: str | None) -> tuple[Format, Any]:
    """The format, and the keys as they will be written."""
    form = _format_of(path)
    if form is PROJECTOR and Path(path).is_file():
        raise InputError(f"cannot write {path}: it is a file, and the projector's files need a folder")
    in_folder = form is PROJECTOR and Path(path).is_dir()
    for file in [Path(path, name) for name in PROJECTOR_FILES] if in_folder else [path]:
        check_path(file, inputs)
    if replace_spaces is not None and re.search(SPACE, replace_spaces):
        raise InputError(f"replace_spaces must be text without white space, such as _, not {replace_spaces!r}")
    if keys is None:
        return form, keys
    if form is not MODEL and isinstance(keys.values, list):
        distinct_names(keys)
    if form is not MODEL and replace_spaces is not None:
        texts = with_spaces_replaced(keys.to_arrow(), replace_spaces)
        if not texts.equals(keys.to_arrow()):
            keys = Keys(texts, keys.kinds, keys.kind_names)
            distinct_names(keys, "give replace_spaces= another character")
    form.check_keys(keys)
    return form, keys


def _holds(source: Source, target: Path) -> bool:
    """Whether the target is the input, or lies in an input folder."""
    if source == "-":
        return Path("/dev/stdin").exists() and target.samefile("/dev/stdin")
    return Path(source).exists() and (target.samefile(source) or target.is_relative_to(Path(source).resolve()))


def _write_folder(folder: Path, keys: Keys, model: Contents) -> None:
    new = not folder.exists()
    folder.mkdir(exist_ok=True)
    try:
        with ExitStack() as stack:  # every file is complete and closed before the first is renamed
            paths = [stack.enter_context(replacing(folder / name)) for name in PROJECTOR_FILES]
            write_projector([stack.enter_context(path.open("wb")) for path in paths], keys, model.vectors)
    finally:
        if new and not any(folder.iterdir()):
            folder.rmdir()

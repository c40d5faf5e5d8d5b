"""The keys of compiles and stages. A change here empties every user's cache."""

from __future__ import annotations

from collections.abc import Sequence

from blake3 import blake3

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json
from crosstool_shim.model import key_fields
from crosstool_shim.model.base_dirs import OF_CHECKOUT, SCRATCH, BaseDirs, mentions
from crosstool_shim.model.key_fields import Fields
from crosstool_shim.model.pipeline import PathWord, StageInputs
from crosstool_shim.util import files, line_markers
from crosstool_shim.util.startup.tuples import NamedTuple


def key_of(epoch: int, roles: Sequence[str], fields: Fields) -> str:
    epochs = [] if epoch == layout.FIRST_EPOCH else [epoch]
    return files.digest(encode_json([layout.FORMAT, *epochs, roles, key_fields.to_json(fields)]))


class StageKeys(NamedTuple):
    portable: str  # for a result that any checkout may use
    installed: str  # likewise, where the folders outside the checkout stay where they are
    exact: str  # for one that is tied to this checkout
    naming: bytes  # the parts of its texts that name a base directory outside a line marker


def stage_keys(inputs: StageInputs, base_dirs: BaseDirs) -> StageKeys:
    """Of its command, and of the files that earlier stages gave it."""

    def moved(word: PathWord) -> str:
        # The observer passes over our own folder, so its random name must stay.
        return word.option + (word.path if SCRATCH in (path := base_dirs.portable(word.path)) else path)

    bases, words = base_dirs.bases, inputs.words
    if not inputs.is_searchable:
        words = [PathWord("", base_dirs.cwd), PathWord("", base_dirs.logical_cwd), *words]
    digests, naming = [], []
    for text in inputs.texts:
        hasher = blake3()
        for piece in line_markers.moved(text, {folder: name for name, folder in bases.items()}):
            hasher.update(piece)
            if any(mentions(piece, folder) for folder in bases.values()):
                naming.append(piece)
        digests.append(hasher.hexdigest(files.DIGEST_BYTES))
    portable_words = (word if isinstance(word, str) else moved(word) for word in words)
    portable = files.digest_text(layout.FORMAT, str(layout.EPOCH), "stage", *portable_words, *digests)
    # The two together give back all that was taken out.
    exact = files.digest_text(portable, *map("".join, words), *(f"{name}={folder}" for name, folder in bases.items()))
    outside = [f"{name}={folder}" for name, folder in bases.items() if name not in OF_CHECKOUT]
    installed = files.digest_text(portable, "installed", *outside) if outside else portable
    return StageKeys(portable, installed, exact, b"".join(naming))

"""A wrapper that is the same for every user, and the files that go with it into each Bazel action.

The wrapper follows its own symbolic link out of the sandbox. On the machine that wrote it, that leads to `local/`,
which is no input and starts the installed shim. A remote worker has no such folder, and runs the shim from shim.zip.
"""

from __future__ import annotations

import io
import json
import os
import shlex
import shutil
import zipfile

from crosstool_shim.cli.build_systems import workspace, wrapper_script
from crosstool_shim.cli.build_systems.shared_preset import SharedPreset
from crosstool_shim.config import locate
from crosstool_shim.model.preset import BUNDLE, Preset
from crosstool_shim.util import files, own_code
from crosstool_shim.util.own_code import PACKAGE


class Bundle:
    def __init__(self, folder: str, preset: Preset, shared: SharedPreset) -> None:
        """Writes it in `folder`, where its wrappers go too."""
        self._folder = folder
        top = f"{folder}/{BUNDLE}"
        shutil.rmtree(f"{top}/files", ignore_errors=True)
        contents = {"shim.zip": _zipped_code(), "preset.json": _encoded(shared.preset)}
        contents.update((name, files.read(path)) for name, path in sorted(shared.inputs.items()))
        #: The inputs of each action, relative to `folder`.
        self.inputs = [f"{BUNDLE}/{name}" for name in contents]
        self.digest = files.digest_text(*map(files.digest, contents.values()))
        local = preset._replace(layers=shared.preset.layers, sealed=True)
        contents.update((name, os.fsencode(text)) for name, text in shared.texts.items())
        contents.update({"local/preset.json": _encoded(local), "local/plain.json": _encoded(Preset())})
        contents["local/start"] = os.fsencode(_start(local, '"$shim_local/preset.json"'))
        contents["local/start-plain"] = os.fsencode(_start(Preset(), '"$shim_local/plain.json"'))
        for name, data in contents.items():
            workspace.write(f"{top}/{name}", data)

    def write_wrapper(self, file_name: str, template: str, toolchain_digest: str = "") -> None:
        """The digest is in the wrapper so that Bazel rebuilds when the compilers change."""
        note = f"# Toolchain {files.digest_text(self.digest, toolchain_digest)}\n"
        body = workspace.template(f"bazel/wrappers/{template}.sh")
        workspace.write(f"{self._folder}/{file_name}", (wrapper_script.HEAD + note).encode() + body, executable=True)


def code_files() -> dict[str, str]:
    """By their names in shim.zip."""
    sources = (path for path in own_code.sources() if path.endswith(".py"))
    found = {os.path.relpath(path, os.path.dirname(PACKAGE)): path for path in sources}
    worker = f"{locate.data_folder('crosstool')}/bazel/worker"
    # Only a compile's own code, so that the rest does not enlarge each action or change its key.
    needed = {name: path for name, path in found.items() if name.split("/")[1] not in ("cli", "crosstool")}
    return {**needed, **{name: f"{worker}/{name}" for name in ("__main__.py", "blake3.py")}}


def _zipped_code() -> bytes:
    """With no times and no compression, it is the same whichever Python makes it."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, path in sorted(code_files().items()):
            archive.writestr(zipfile.ZipInfo(name), files.read(path))
    return stream.getvalue()


def _start(preset: Preset, preset_file: str) -> str:
    """A sandbox may hide the installation. The wrapper then goes on as it would on a worker."""
    installed = shlex.quote(wrapper_script.command()[0])
    start = wrapper_script.starting_line(preset, preset_file, '"$shim_name"')
    return f"[ -x {installed} ] || return 0\n{start}\n"


def _encoded(preset: Preset) -> bytes:
    return json.dumps(preset._asdict()).encode() + b"\n"

"""Named files in the Remote Execution API's action cache: each is the one output of an action that is never run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.cache.remote.reapi.blobs import Blobs, Digest, Upload
from crosstool_shim.cache.remote.reapi.channel import Channel
from crosstool_shim.cache.remote.transports import base
from crosstool_shim.model.address import Address

_OUTPUT = "data"


class Client:
    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        self._channel = Channel(address, credentials)
        self._deadline = deadline
        self._blobs = Blobs(self._channel, deadline)

    def get(self, names: Sequence[str], limit: int) -> list[bytes | None]:
        requests = [{"action_digest": _action(name, Upload()), "inline_output_files": [_OUTPUT]} for name in names]
        results = self._channel.call_each("GetActionResult", requests, self._deadline)
        outputs = [result.output_files[0] if result and result.output_files else None for result in results]
        for output in filter(None, outputs):
            base.check_size(output.digest.size_bytes, limit)
        found = self._blobs.download({Digest.of_message(each.digest): each.contents for each in outputs if each})
        return [found.get(Digest.of_message(each.digest)) if each else None for each in outputs]

    def put(self, items: Mapping[str, bytes]) -> None:
        # The specification wants an action and its command in the store before their result.
        upload = Upload()
        requests = [
            {
                "action_digest": _action(name, upload),
                "action_result": {"output_files": [{"path": _OUTPUT, "digest": upload.add(data)}]},
            }
            for name, data in items.items()
        ]
        # Sent without asking first: the server seldom has them, and its copy may be damaged.
        self._blobs.upload(upload, (digest for digest in upload.sources if digest.size_bytes))
        self._channel.call_each("UpdateActionResult", requests, self._deadline)


def _action(name: str, upload: Upload) -> dict[str, object]:
    command = messages.Command(arguments=["crosstool-shim", layout.FORMAT, name], output_paths=[_OUTPUT])
    return upload.add_message(
        messages.Action(command_digest=upload.add_message(command), input_root_digest=upload.add(b""))
    )

"""A site's record of all that it has sent."""

import json
from datetime import UTC, datetime
from pathlib import Path

from plugdx.training import Message


def log_sent(message: Message, folder: Path) -> None:
    """Keep a message as readable JSON, with its tensors in a file beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = f"{1 + len(list(folder.glob('*.json'))):03}-{message.step}"
    payload = message.encoded()
    entry = {
        "sent": datetime.now(UTC).isoformat(timespec="seconds"),
        "bytes": len(payload),
        "content": message.content,
        "tensors": {name: list(tensor.shape) for name, tensor in message.tensors.items()},
    }
    (folder / f"{stem}.json").write_text(json.dumps(entry, indent=1, ensure_ascii=False), "utf-8")
    if message.tensors:
        (folder / f"{stem}.safetensors").write_bytes(payload.partition(b"\n")[2])

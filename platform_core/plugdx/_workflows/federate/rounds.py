"""The coordinator's rounds. Replies are kept on disk, so a run that was stopped can resume."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from plugdx_runtime import UserError

from ..._tables import drafting
from .messages import Message, Tensors

Ask = Callable[[Mapping[str, bytes]], Mapping[str, bytes]]


class Rounds:
    """A coordinator's exchanges with its sites, over any transport.

    ``ask`` takes each site's request as bytes, and returns each site's reply. Replies are kept in
    ``folder``. Each request follows from the replies before it, so a second run replays the first.

    >>> from plugdx.training import Message, Rounds
    >>> rounds = Rounds(["north"], lambda requests: requests, Path("rounds"), print)
    >>> rounds.ask(Message("describe"))["north"].step
    Round 1: describe
    'describe'
    >>> rounds.discard()
    """

    def __init__(
        self, sites: Sequence[str], ask: Ask, folder: Path, say: Callable[[str], None]
    ) -> None:
        self.sites, self._ask, self._folder, self._say = list(sites), ask, folder, say
        self.count, self.received = 0, Counter[str]()
        self._history = hashlib.sha256()

    def ask(
        self, requests: Message | Mapping[str, Message], like: Tensors | None = None
    ) -> dict[str, Message]:
        """Every site's reply.

        Args:
            requests: One for all the sites, or one for each.
            like: Tensors with the names and shapes that a reply must have.
        """
        each = dict.fromkeys(self.sites, requests) if isinstance(requests, Message) else requests
        payloads = {site: each[site].encoded() for site in self.sites}
        for site, payload in payloads.items():
            self._history.update(site.encode() + payload)
        paths = [self._folder / f"{self._history.hexdigest()}-{i}" for i in range(len(self.sites))]
        # The first round is always asked: its replies show whether a site's records have changed.
        resumed = self.count > 0 and all(path.exists() for path in paths)
        self.count += 1
        self._say(f"Round {self.count}: {each[self.sites[0]].step}{', as before' * resumed}")
        if resumed:
            replies = dict(zip(self.sites, map(Path.read_bytes, paths), strict=True))
        else:
            replies = dict(self._ask(payloads))
        checked = {site: _checked(site, replies[site], like or {}) for site in self.sites}
        for site, path in zip(self.sites, paths, strict=True):
            self._history.update(replies[site])
            self.received[site] += len(replies[site])
            with drafting(self._folder) as drafts:
                (drafts / path.name).write_bytes(replies[site])
                (drafts / path.name).replace(path)
        return checked

    def discard(self) -> None:
        """Remove the replies, once the run has succeeded."""
        shutil.rmtree(self._folder, ignore_errors=True)


def _checked(site: str, payload: bytes, like: Tensors) -> Message:
    reply = Message.decoded(payload, f"the site '{site}'")
    if reply.step == "stopped":
        raise UserError(
            f"the site '{site}' has stopped. The reason may quote a record, so it was printed "
            "there and not sent. Once that is mended, run both commands again"
        )
    _require_tensors(reply, like, f"the site '{site}'")
    return reply


def _require_tensors(reply: Message, like: Tensors, sender: str) -> None:
    """Refuse tensors that are not finite, or not of the names and shapes that are expected."""
    for name in sorted({*like, *reply.tensors}):
        found, wanted = reply.tensors.get(name), like.get(name)
        if (
            found is None
            or wanted is None
            or (found.shape, found.dtype) != (wanted.shape, wanted.dtype)
        ):
            raise UserError(
                f"{sender} sent an update of the wrong shape ({name}), which is refused"
            )
        if not found.isfinite().all():
            raise UserError(
                f"{sender} sent an update that is not finite ({name}), which is refused"
            )

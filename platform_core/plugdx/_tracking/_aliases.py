"""Moves an alias under a lock, and keeps its history in the registered model's tags."""

import getpass
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TypedDict

from plugdx_runtime import UserError

_LOCK = "_plugdx_lock"
_ABANDONED_SECONDS, _POLL_SECONDS = 60, 0.2
ROLLBACK = "rollback"


class Move(TypedDict):
    """One change of an alias's holder. ``before`` is None where the alias was new."""

    before: str | None
    after: str
    how: str
    """The command that made it, or ``by hand``."""
    time: str
    user: str


@contextmanager
def locked(client: Any, name: str) -> Iterator[None]:
    """Keep every other plugdx, on any machine, from changing a registered model.

    MLflow has no transactions, but it does refuse a second registered model of one name. So the
    lock is a registered model, which lasts as long as the block.
    """
    from mlflow import MlflowException

    lock, seen, since = name + _LOCK, None, time.monotonic()
    while not created(client, lock):
        with suppress(MlflowException):  # it was released meanwhile
            if (made := client.get_registered_model(lock).creation_timestamp) != seen:
                seen, since = made, time.monotonic()
            elif time.monotonic() - since > _ABANDONED_SECONDS:  # its process has died
                client.delete_registered_model(lock)
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        client.delete_registered_model(lock)


def created(client: Any, name: str) -> bool:
    """Create a registered model, unless one has that name."""
    from mlflow import MlflowException

    try:
        client.create_registered_model(name)
    except MlflowException as error:
        # MLflow looks up the model that is in the way, and fails if it was deleted meanwhile.
        just_deleted = f"name={name} not found" in error.message
        if error.error_code != "RESOURCE_ALREADY_EXISTS" and not just_deleted:
            raise
        return False
    return True


class Alias:
    """An alias as it stands now. Open it under the lock if it is to be moved."""

    def __init__(self, client: Any, name: str, alias: str) -> None:
        self._client, self.name, self.alias = client, name, alias
        registered = client.get_registered_model(name)
        holder = registered.aliases.get(alias)
        self.holder = None if holder is None else str(holder)
        self.moves: list[Move] = []
        while text := registered.tags.get(self._key()):
            self.moves.append(json.loads(text))
        self._recorded = len(self.moves)
        last = self.moves[-1]["after"] if self.moves else None
        if last and self.holder and self.holder != last:
            self.moves.append(Move(before=last, after=self.holder, how="by hand", time="", user=""))

    def __str__(self) -> str:
        return f"{self.name}@{self.alias}"

    def previous(self) -> str:
        """The holder before this one. One that was rolled back is never returned to."""
        earlier: list[str] = []
        for move in self.moves:
            if move["how"] == ROLLBACK:
                del earlier[-1:]
            elif move["before"]:
                earlier.append(move["before"])
        if not (self.holder and earlier):
            found = f"version {self.holder} is its first recorded holder"
            raise UserError(
                f"{self} has no previous holder: {found if self.holder else 'no version has it'}"
            )
        return earlier[-1]

    def move(self, version: str, how: str) -> Move:
        move = Move(before=self.holder, after=version, how=how, time=_now(), user=_user())
        if version == self.holder and how != ROLLBACK:
            return move
        # If the record is then lost to a crash, the next reader notes a move made by hand.
        self._client.set_registered_model_alias(self.name, self.alias, version)
        self.holder = version
        self.moves.append(move)
        for number, each in enumerate(self.moves[self._recorded :], self._recorded):
            self._client.set_registered_model_tag(self.name, self._key(number), json.dumps(each))
        self._recorded = len(self.moves)
        return move

    def _key(self, number: int | None = None) -> str:
        number = len(self.moves) if number is None else number
        return f"{self.alias.replace('-', '__')}_move_{number + 1:04}"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""

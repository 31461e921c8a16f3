"""What differs between the pipelines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from plugdx_runtime.internal import Keys


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """What differs between the pipelines MoDN and DeepTag, such as whether one ``consults``."""

    name: str
    #: Whether a record is answers that come one at a time, rather than one note.
    consults: bool
    #: The config under every other, and the members of one that names no parts or preset.
    base: Keys
    members: Sequence[Keys]
    presets: Mapping[str, Keys]
    #: The member that fits an answer decoder which no loss has trained with the rest.
    answers: Keys = field(default_factory=dict)
    #: The config keys that no other pipeline takes.
    own_keys: frozenset[str] = frozenset()
    #: The score to compare by, if the outcome has it, in place of the outcome's first.
    main_score: str | None = None
    #: For reports: the records that a promise is about, and a limit.
    accepted: str
    limit: str

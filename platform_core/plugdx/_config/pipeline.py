"""What differs between the pipelines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from plugdx_runtime.internal import Keys


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """What differs between the pipelines MoDN and DeepTag, such as whether one ``consults``."""

    name: str
    consults: bool
    """Whether a record is answers that come one at a time, rather than one note."""
    base: Keys
    """The config under every other."""
    members: Sequence[Keys]
    """The members of a config that names no parts or preset."""
    presets: Mapping[str, Keys]
    answers: Keys = field(default_factory=dict)
    """The member that fits an answer decoder which no loss has trained with the rest."""
    own_keys: frozenset[str] = frozenset()
    """The config keys that no other pipeline takes."""
    main_score: str | None = None
    """The score to compare by, if the outcome has it, in place of the outcome's first."""
    accepted: str
    """What a report calls the records that a promise is about."""
    limit: str
    """A limit of its models, for the model card."""

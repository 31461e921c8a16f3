"""Resolves a config: defaults and presets filled in, every plugin found and its options checked."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from plugdx_registry.internal import Kind, unknown
from plugdx_runtime import UserError
from plugdx_runtime.internal import Keys

from .._plugins.lookup import Configured, checked, choose
from .._plugins.options import Plugin
from .._records.outcomes import outcome_of
from .._records.outcomes.contract import Outcome
from ..data import Data, Dataset, load_data
from ..parts import (
    Abstention,
    AnswerDecoder,
    Decoder,
    Encoder,
    Estimator,
    GapCorrection,
    Loss,
    Part,
    TextEncoder,
)
from .defaults import COMMON, PIPELINES
from .file import ConfigFile
from .keys import Config, MemberConfig, PartConfig
from .pipeline import Pipeline

AnyEncoder = Configured[Encoder | TextEncoder]
_MEMBER_KEYS = MemberConfig.model_fields.keys()
_PART_KEYS = ("encoder", "decoder", "estimator", "answer_decoder", "abstention", "correction")
_CHOOSING = ("encoder", "decoder", "estimator")
"""The keys by which a config chooses its own member."""
_OF_ESTIMATORS = ("estimator", "answer_decoder", "thinned", "copies", "refit")
"""The keys that an estimator takes."""


@dataclass(frozen=True)
class MemberRecipe:
    settings: MemberConfig
    encoder: AnyEncoder
    encoders: Mapping[str, AnyEncoder]
    decoder: Configured[Decoder]
    answer_decoder: Configured[AnswerDecoder] | None
    losses: tuple[Configured[Loss], ...]
    """With the penalties last."""
    estimator: Configured[Estimator] | None
    """If there is one, it stands in for the encoders and the decoder."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*(loss.plugin.needs for loss in self.losses))

    def of_answers_alone(self) -> "MemberRecipe":
        """A copy with only the losses on decoded answers, for use with a frozen state."""
        return replace(self, losses=tuple(x for x in self.losses if "decoded" in x.plugin.needs))

    def losses_for(self, offered: Set[str]) -> list[Configured[Loss]]:
        """The member's losses, except penalties on weights that it does not have."""
        absent, own = {"answer_vectors", "decoder_weights"} - offered, len(self.settings.losses)
        return [x for i, x in enumerate(self.losses) if i < own or not x.plugin.needs & absent]

    @property
    def stored(self) -> dict[str, Any]:
        stored = self.settings.model_dump(mode="json") | {
            "encoder": self.encoder.stored,
            "encoders": {pattern: chosen.stored for pattern, chosen in self.encoders.items()},
            "decoder": self.decoder.stored,
            "answer_decoder": self.answer_decoder and self.answer_decoder.stored,
            "losses": [loss.stored for loss in self.losses[: len(self.settings.losses)]],
            "penalties": [loss.stored for loss in self.losses[len(self.settings.losses) :]],
            "estimator": self.estimator and self.estimator.stored,
        }
        return {key: stored[key] for key in _OF_ESTIMATORS} if self.estimator else stored


@dataclass(frozen=True)
class Recipe:
    """Everything that training needs to know, before any data is read."""

    config: Config
    pipeline: Pipeline
    dataset: Configured[Dataset]
    members: tuple[MemberRecipe, ...]
    abstention: Configured[Abstention]
    correction: Configured[GapCorrection] | None
    answers: MemberRecipe | None
    """Fits an answer decoder that no loss of the members trains."""

    @property
    def plugins(self) -> list[Configured[Plugin]]:
        """The plugins that the config names, apart from its members' encoders and decoders."""
        named = (self.dataset, self.abstention, self.correction)
        return [*filter(None, named), *(x for m in self.members for x in m.losses)]

    @property
    def all_plugins(self) -> list[Configured[Plugin]]:
        """``plugins``, and the members' encoders, decoders and estimators."""
        parts: list[Configured[Plugin]]
        parts = [x for m in self.members for x in (m.encoder, *m.encoders.values(), m.decoder)]
        parts += [x for m in self.members for x in (m.estimator, m.answer_decoder) if x]
        return [*self.plugins, *parts]

    @property
    def files(self) -> list[Path]:
        """The files that the plugins' options name, such as a term list."""
        values = (value for chosen in self.all_plugins for _, value in chosen.options)
        each = (x for value in values for x in (value if isinstance(value, list) else [value]))
        return [value for value in each if isinstance(value, Path) and value.is_file()]

    @property
    def stored(self) -> dict[str, Any]:
        """The resolved config. It is a valid config, and names files without their folders."""
        stored = self.config.model_dump(mode="json", exclude={*_MEMBER_KEYS, "data", "members"})
        stored |= {"data": self.dataset.stored, "abstention": self.abstention.stored}
        stored["correction"] = self.correction and self.correction.stored
        stored["members"] = [member.stored for member in self.members]
        for settings in (stored, *stored["members"]):
            for key in _foreign_keys(self.pipeline):
                settings.pop(key, None)
        return stored


def resolve_and_load(file: ConfigFile) -> tuple[Recipe, Data]:
    """The config is checked before any data is read, and completed once its outcome is known."""
    data = load_data(resolve(file).dataset)
    return resolve(file, outcome_of(data.schema)), data


def resolve(file: ConfigFile, outcome: Outcome | None = None) -> Recipe:
    """Later layers win: the pipeline, the parts' own defaults, the preset, then the user."""
    written = checked(Config, file.values, file.name)
    try:
        return _resolve(written, file.values, file.folder, outcome)
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from error.__cause__


def _resolve(written: Config, given: Keys, folder: Path, outcome: Outcome | None) -> Recipe:
    pipeline = PIPELINES[written.pipeline]
    if written.preset is not None and written.preset not in pipeline.presets:
        raise UserError(unknown("preset", written.preset, pipeline.presets))
    preset = pipeline.presets.get(written.preset or "", {})
    dataset = choose("dataset", written.data, folder)
    preset = _with_loss(preset, outcome)
    own = given.get("members") or []
    for key, owner in _foreign_keys(pipeline).items():
        if any(key in keys for keys in (given, *own)):
            raise UserError(f"'{key}' applies to the pipeline '{owner}' only")
    config = checked(Config, _merged(COMMON, pipeline.base, preset, given), "with its defaults")
    layers: list[tuple[Keys, ...]]
    if own:
        layers = [(preset, given, member) for member in own]
    elif any(_type(given.get(key)) for key in _CHOOSING):
        layers = [(preset, given)]
    else:
        members = preset.get("members", [{}]) if preset else pipeline.members
        layers = [(preset, member, given) for member in members]
    resolved = tuple(resolve_member(pipeline, layer, folder, outcome) for layer in layers)
    abstention = choose_part("abstention", config.abstention, folder, Abstention)
    if outcome:
        _check_suits(outcome, given, preset, abstention)
    answers = resolve_member(pipeline, [pipeline.answers]) if pipeline.answers else None
    correction = None
    if config.correction and config.gaps == "both":
        correction = choose_part("correction", config.correction, folder, GapCorrection)
    return Recipe(config, pipeline, dataset, resolved, abstention, correction, answers)


def _with_loss(defaults: Keys, outcome: Outcome | None) -> Keys:
    """Wherever a default or a preset names the usual loss, the outcome's own stands in for it."""
    if outcome is None or "losses" not in defaults:
        return defaults
    losses = [outcome.loss if x in COMMON["losses"] else x for x in defaults["losses"]]
    return {**defaults, "losses": losses}


def _check_suits(
    outcome: Outcome, given: Keys, preset: Keys, abstention: Configured[Abstention]
) -> None:
    """A key at its default is accepted, as a stored config has every key."""
    usual = "f1", "micro_f1", preset.get("threshold")
    abstains = abstention.options.cutoff is not None or abstention.options.share is not None
    unsuited = {
        "threshold": not outcome.separate and given.get("threshold", "f1") not in usual,
        "abstention": outcome.columns and abstains,
        "diagnoses": outcome.columns and given.get("diagnoses"),
    }
    for key in (key for key, refused in unsuited.items() if refused):
        suits = "yes/no labels" if key == "threshold" else "labels"
        raise UserError(f"'{key}' is for {suits}, and this model predicts {outcome.title}")


def _foreign_keys(pipeline: Pipeline) -> dict[str, str]:
    """Each key that only another pipeline takes, with that one's name."""
    others = (other for other in PIPELINES.values() if other is not pipeline)
    return {key: other.name for other in others for key in sorted(other.own_keys)}


def resolve_member(
    pipeline: Pipeline,
    layers: Sequence[Keys],
    folder: Path = Path(),
    outcome: Outcome | None = None,
) -> MemberRecipe:
    """One member, from layers of config keys over its pipeline's and its parts' defaults."""
    under: list[Keys] = [COMMON, pipeline.base]
    encoders: tuple[type[Part], ...] = (
        (Encoder, TextEncoder) if pipeline.consults else (TextEncoder,)
    )

    def merged() -> dict[str, Any]:
        defaults = [_with_loss(keys, outcome) for keys in under]
        return {k: v for k, v in _merged(*defaults, *layers).items() if k in _MEMBER_KEYS}

    encoder = choose_part("encoder", merged()["encoder"], folder, *encoders)
    if issubclass(encoder.plugin, encoders[0]):  # a text encoder's defaults are for DeepTag
        under.append(encoder.plugin.defaults)
    under.append(choose_part("decoder", merged()["decoder"], folder, Decoder).plugin.defaults)
    estimator = _estimator(merged().get("estimator"), layers, folder)
    under += [estimator.plugin.defaults] if estimator else []
    settings = checked(MemberConfig, merged(), "with its defaults")
    answers = settings.answer_decoder
    losses = () if estimator else (*settings.losses, *settings.penalties)
    return MemberRecipe(
        settings,
        encoder,
        {
            pattern: choose_part("encoder", part, folder, *encoders)
            for pattern, part in settings.encoders.items()
        },
        choose_part("decoder", settings.decoder, folder, Decoder),
        choose_part("decoder", answers, folder, AnswerDecoder) if answers else None,
        tuple(choose_part("loss", loss, folder, Loss) for loss in losses),
        estimator,
    )


def _estimator(
    part: PartConfig | None, layers: Sequence[Keys], folder: Path
) -> Configured[Estimator] | None:
    """Keys for all members may name an encoder, but the keys that name the estimator may not."""
    if not part:
        return None
    last = max(
        place for place, keys in enumerate(layers) if _type(keys.get("estimator")) or not place
    )
    if any(_type(keys.get(key)) for keys in layers[last:] for key in ("encoder", "decoder")):
        raise UserError(
            "a member has either an 'estimator', or an 'encoder' and a 'decoder'. To blend the "
            "two, list them as two 'members'"
        )
    return choose_part("estimator", part, folder, Estimator)


def choose_part(kind: Kind, part: PartConfig | None, folder: Path, *bases: type) -> Configured[Any]:
    """Look up a part, and refuse one that cannot fill the place."""
    chosen = choose(kind, part or {}, folder)
    if not issubclass(chosen.plugin, bases):
        names = " or ".join(f"plugdx.parts.{base.__name__}" for base in bases)
        raise UserError(f"{chosen.title} does not fit here: this place takes a {names}")
    return chosen


def _type(part: PartConfig | None) -> Any:
    return part.get("type") if isinstance(part, Mapping) else part


def _merged(*layers: Keys) -> dict[str, Any]:
    return reduce(lambda under, over: under | dict(_overlay(under, over)), layers, {})


def _overlay(under: Keys, over: Keys) -> Iterator[tuple[str, Any]]:
    """Settings merge by key, and so do a part's options while its type stays the same."""
    for key, value in over.items():
        old = under.get(key)
        if key in ("training", "encoders") and old:
            yield key, {**old, **value}
        elif key in _PART_KEYS and old and value and _type(value) in (None, _type(old)):
            options = [part for part in (old, value) if isinstance(part, Mapping)]
            yield key, {k: v for part in options for k, v in part.items()} | {"type": _type(old)}
        else:
            yield key, value

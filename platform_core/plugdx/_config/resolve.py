"""Resolves a config: defaults and presets filled in, every plugin found and its options checked."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from plugdx_registry.internal import Kind, unknown
from plugdx_runtime import UserError

from .._plugins.lookup import Configured, checked, choose
from ..parts import Abstention, AnswerDecoder, Decoder, Encoder, Loss, TextEncoder
from .defaults import PIPELINES
from .file import ConfigFile
from .keys import Config, MemberConfig, PartConfig

_MEMBER_KEYS = MemberConfig.model_fields.keys()
_PART_KEYS = ("encoder", "decoder", "answer_decoder", "abstention")
_MODN_KEYS = {"encoders", "answer_decoder", "state", "steps", "thinned", "levels", "answer_state"}


@dataclass(frozen=True)
class MemberRecipe:
    settings: MemberConfig
    encoder: Configured
    encoders: Mapping[str, Configured]
    decoder: Configured
    answer_decoder: Configured | None
    #: With the penalties last.
    losses: tuple[Configured, ...]

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*(loss.plugin.needs for loss in self.losses))

    def losses_for(self, offered: Set[str]) -> list[Configured]:
        """Without the penalties on weights that a member does not have: they would be zero."""
        absent, own = {"answer_vectors", "decoder_weights"} - offered, len(self.settings.losses)
        return [x for i, x in enumerate(self.losses) if i < own or not x.plugin.needs & absent]

    @property
    def stored(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json") | {
            "encoder": self.encoder.stored,
            "encoders": {pattern: chosen.stored for pattern, chosen in self.encoders.items()},
            "decoder": self.decoder.stored,
            "answer_decoder": self.answer_decoder and self.answer_decoder.stored,
            "losses": [loss.stored for loss in self.losses[: len(self.settings.losses)]],
            "penalties": [loss.stored for loss in self.losses[len(self.settings.losses) :]],
        }


@dataclass(frozen=True)
class Recipe:
    """Everything that training needs to know, before any data is read."""

    config: Config
    dataset: Configured
    members: tuple[MemberRecipe, ...]
    abstention: Configured

    @property
    def plugins(self) -> list[Configured]:
        """Those that the config names outside its members' layouts."""
        return [self.dataset, self.abstention, *(x for m in self.members for x in m.losses)]

    @property
    def files(self) -> list[Path]:
        """Those that the plugins' options name, such as a term list."""
        parts = [x for m in self.members for x in (m.encoder, *m.encoders.values(), m.decoder)]
        values = (value for chosen in (*self.plugins, *parts) for _, value in chosen.options)
        return [value for value in values if isinstance(value, Path) and value.is_file()]

    @property
    def stored(self) -> dict[str, Any]:
        """The resolved config. It is a valid config, and names files without their folders."""
        stored = self.config.model_dump(mode="json", exclude={*_MEMBER_KEYS, "data", "members"})
        stored |= {"data": self.dataset.stored, "abstention": self.abstention.stored}
        stored["members"] = [member.stored for member in self.members]
        if self.config.pipeline != "modn":
            for settings in (stored, *stored["members"]):
                for key in _MODN_KEYS:
                    settings.pop(key, None)
        return stored


def resolve(file: ConfigFile) -> Recipe:
    """Later layers win: the pipeline, the parts' own defaults, the preset, then the user."""
    written = checked(Config, file.values, file.name)
    try:
        return _resolve(written, file.values, file.folder)
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from error.__cause__


def _resolve(written: Config, given: dict[str, Any], folder: Path) -> Recipe:
    defaults = PIPELINES[written.pipeline]
    if written.preset is not None and written.preset not in defaults.PRESETS:
        raise UserError(unknown("preset", written.preset, defaults.PRESETS))
    preset = defaults.PRESETS.get(written.preset, {})
    own = given.get("members") or []
    if written.pipeline != "modn":
        for key in sorted(_MODN_KEYS & {key for keys in (given, *own) for key in keys}):
            raise UserError(f"'{key}' applies to the pipeline 'modn' only")
    config = checked(Config, _merged(defaults.BASE, preset, given), "with its defaults")
    layers: list[tuple[Mapping[str, Any], ...]]
    if own:
        layers = [(preset, given, member) for member in own]
    elif any(_type(given.get(key)) for key in ("encoder", "decoder")):
        layers = [(preset, given)]
    else:
        members = preset.get("members", [{}]) if preset else defaults.MEMBERS
        layers = [(preset, member, given) for member in members]
    resolved = tuple(resolve_member(written.pipeline, layer, folder) for layer in layers)
    abstention = choose_part("abstention", config.abstention, folder, Abstention)
    return Recipe(config, choose("dataset", config.data, folder), resolved, abstention)


def resolve_member(
    pipeline: str, layers: Sequence[Mapping[str, Any]], folder: Path = Path()
) -> MemberRecipe:
    """One member, from layers of config keys over its pipeline's and its parts' defaults."""
    under: list[Mapping[str, Any]] = [PIPELINES[pipeline].BASE]
    encoders: tuple[type, ...] = (Encoder, TextEncoder) if pipeline == "modn" else (TextEncoder,)

    def merged() -> dict[str, Any]:
        return {k: v for k, v in _merged(*under, *layers).items() if k in _MEMBER_KEYS}

    encoder = choose_part("encoder", merged()["encoder"], folder, *encoders)
    if issubclass(encoder.plugin, encoders[0]):  # a text encoder's defaults are for DeepTag
        under.append(encoder.plugin.defaults)
    under.append(choose_part("decoder", merged()["decoder"], folder, Decoder).plugin.defaults)
    settings = checked(MemberConfig, merged(), "with its defaults")
    answers = settings.answer_decoder
    return MemberRecipe(
        settings,
        encoder,
        {
            pattern: choose_part("encoder", part, folder, *encoders)
            for pattern, part in settings.encoders.items()
        },
        choose_part("decoder", settings.decoder, folder, Decoder),
        choose_part("decoder", answers, folder, AnswerDecoder) if answers else None,
        tuple(
            choose_part("loss", loss, folder, Loss)
            for loss in (*settings.losses, *settings.penalties)
        ),
    )


def choose_part(kind: Kind, part: PartConfig | None, folder: Path, *bases: type) -> Configured:
    """Look up a part, and refuse one that cannot fill the place."""
    chosen = choose(kind, part or {}, folder)
    if not issubclass(chosen.plugin, bases):
        names = " or ".join(f"plugdx.parts.{base.__name__}" for base in bases)
        raise UserError(f"{chosen.title} does not fit here: this place takes a {names}")
    return chosen


def _type(part: PartConfig | None) -> Any:
    return part.get("type") if isinstance(part, Mapping) else part


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    return reduce(lambda under, over: under | dict(_overlay(under, over)), layers, {})


def _overlay(under: Mapping[str, Any], over: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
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

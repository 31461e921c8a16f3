"""Adds modules to a trained member, and trains them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from torch import nn

from ..._config.resolve import MemberRecipe
from ..._fitting.copies import Fold
from ..._fitting.loop import Log, train_member
from ..._network.assembly import TextInputs, build_losses, place_encoders
from ..._network.blueprint import Placement
from ..._network.member import Member
from ..._network.moving import rebuilt
from ..._records.schema import Question, Schema
from ..._tables import matching
from .anchored import AnchoredLoss, Contribution


@dataclass(frozen=True)
class Additions:
    """What only the site has."""

    questions: tuple[Question, ...]
    """New questions, and old ones with new categories."""
    known: Mapping[str, int]
    """For each of the latter, how many categories the model knew."""
    labels: tuple[str, ...]

    @classmethod
    def between(cls, received: Schema, adapted: Schema) -> "Additions":
        had = {question.name: len(question.categories) for question in received.questions}
        new = tuple(q for q in adapted.questions if len(q.categories) > had.get(q.name, -1))
        known = {question.name: had[question.name] for question in new if question.name in had}
        return cls(new, known, adapted.labels[len(received.labels) :])

    def encoders(self, recipe: MemberRecipe, texts: TextInputs) -> tuple[Placement, ...]:
        """They see none of the answers that the model knew, and so add nothing to those."""
        names = [text for question in self.questions for text in (question.name, question.kind)]
        used = {
            key: part
            for key, part in recipe.encoders.items()
            if key in names or matching(key, [q.name for q in self.questions])
        }
        return tuple(
            replace(
                placed,
                categories={
                    q: (self.known.get(q, 0), n) for q, (_, n) in placed.categories.items()
                },
            )
            for placed in place_encoders(replace(recipe, encoders=used), self.questions, texts)
        )


@dataclass
class GrownMember:
    """A received member with new modules."""

    member: Member
    new: list[nn.Module] = field(default_factory=list)
    """The modules that it did not have."""

    @classmethod
    def grown(
        cls,
        member: Member,
        encoders: Sequence[Placement] = (),
        decoders: Sequence[Placement] = (),
        answer_decoders: Sequence[Placement] = (),
    ) -> "GrownMember":
        was = member.blueprint
        blueprint = replace(
            was,
            encoders=(*was.encoders, *encoders),
            decoders=(*was.decoders, *decoders),
            answer_decoders=(*was.answer_decoders, *answer_decoders),
        )
        result, had = rebuilt(member, blueprint, member.setting), dict(member.named_modules())
        return cls(result, [part for name, part in result.named_modules() if name not in had])

    def train(
        self,
        recipe: MemberRecipe,
        part: Fold,
        old: Iterable[nn.Module],
        anchor: float,
        contribution: Contribution | None,
        title: str,
        log: Log,
    ) -> Member:
        """Prepare and train the new modules, and with them the ``old`` ones named."""
        member = self.member.to(part.train.device)
        texts = {placed.text for placed in member.blueprint.encoders}
        train, held_out = part.train.reading(texts), part.held_out and part.held_out.reading(texts)
        old, fresh = list(old), {p for module in self.new for p in module.parameters()}
        trainable = [parameter for parameter in member.parameters() if parameter.requires_grad]
        free = {parameter for module in old for parameter in module.parameters()}
        tuned = [parameter for parameter in trainable if parameter in free - fresh]
        member.freeze(but=self.new)
        member.prepare(train.batches)
        _thaw(member, trainable)
        member.freeze(but=[*self.new, *old])
        losses = build_losses(recipe.losses_for(member.offers()), member, len(train))
        anchored = AnchoredLoss(losses, member, self.new, tuned, anchor, contribution)
        settings = recipe.settings.training
        if tuned:  # decay would wear away what only the first site shows
            settings = settings.model_copy(update={"weight_decay": 0})
        train_member(member, [anchored], settings, train, held_out, title, log)
        _thaw(member, trainable)
        return member.eval()


def _thaw(member: Member, trainable: Iterable[nn.Parameter]) -> None:
    member.frozen = []
    for parameter in trainable:
        parameter.requires_grad_(True)

"""Trains the adapted model's members: the received ones with new modules, and local ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle

import numpy as np
import torch
from torch.nn import functional

from ..._fitting.copies import Fold, seeded
from ..._fitting.ensemble import split
from ..._fitting.held_out import Blend, Copy
from ..._fitting.loop import Log
from ..._network.assembly import TextInputs
from ..._network.blueprint import Placement, Setting
from ..._network.examples import Examples
from ..._network.member import Member
from ..._network.moving import moved, rebuilt
from ..._network.network import Network
from .anchored import Contribution
from .config import Plan
from .growing import GrownMember
from .mixture import Array, MemberEnsemble, Mixture
from .site import Site


@dataclass(frozen=True)
class LocalMembers:
    """What ``train`` makes of the site's records."""

    members: Sequence[Member]
    blend: Blend
    examples: Examples


class MemberAdapter:
    """Holds what every member of the adapted model shares: its setting, examples and folds."""

    def __init__(
        self,
        plan: Plan,
        site: Site,
        parent: Network,
        local: LocalMembers,
        fine_tune: bool,
        log: Log,
    ) -> None:
        self._plan, self._site, self._parent, self._local = plan, site, parent, local
        self._fine_tune, self._log, self._seed = fine_tune, log, plan.local.config.seed
        self._texts = texts = TextInputs(site.train, site.adapted, plan.local.config.min_count)
        texts.texts |= parent.setting.texts
        texts.vocabularies |= parent.setting.vocabularies
        self._encoders = [site.additions.encoders(recipe, texts) for recipe in plan.inherited]
        self._local_texts = self._add_texts(local.members[0].setting)
        self.setting = Setting(
            parent.setting.pipeline, site.adapted, texts.texts, texts.vocabularies
        )
        train, valid = (
            records and replace(records, targets=np.where(site.trained, records.targets, np.nan))
            for records in (site.train, site.valid)
        )
        assert train is not None and local.blend.held_out is not None
        self.examples, self._folds = split(plan.local.config, self.setting, train, valid)
        self.held_out = (self._folds[0].held_out or self.examples).take(local.blend.held_out.rows)
        """The records that every member was kept from, in one fold or another."""

    def _add_texts(self, local: Setting) -> dict[str, str]:
        """The local members keep their own vocabularies, and with them words new to the model."""
        free = (f"text{n}" for n in count() if f"text{n}" not in self._texts.texts)
        names = dict(zip(local.texts, free, strict=False))
        for was, name in names.items():
            self._texts.texts[name] = local.texts[was] | {
                "name": name,
                "vocabulary": f"{name}.json",
            }
            self._texts.vocabularies[name] = local.vocabularies[was]
        return names

    def received(self) -> Mixture:
        """The parent's own logits, and 0 for a new label."""
        parent, weights = self._parent, {}
        scorers = [member for member in parent.members if len(member.decoders)]
        indices = np.array([member.blueprint.member for member in scorers])
        for index in dict.fromkeys(indices.tolist()):
            members = [self._moved(m) for m in scorers if m.blueprint.member == index]
            trials = [(1, [Copy(member, self.held_out) for member in members])]
            ensemble = MemberEnsemble(self._plan.inherited[index], members, trials)
            weights[ensemble] = self._padded(
                parent.blend[indices == index].sum(dim=0) * parent.slope
            )
        return Mixture(weights, self._padded(parent.intercept), self.held_out, self.setting.link)

    def trained(self, received: Mixture, anchor: float) -> Mixture:
        """The parent's members with new modules, trained. Those that learn serve new labels."""
        ensembles = {
            ensemble: self._trained(ensemble, weight > 0, anchor)
            for ensemble, weight in received.weights.items()
        }
        learners = sum(new is not old for old, new in ensembles.items())
        weights = {
            new: received.weights[old] + self._site.is_new * (new is not old) / max(learners, 1)
            for old, new in ensembles.items()
        }
        return replace(received, weights=weights)

    def local(self) -> Mixture:
        blend, weights = self._local.blend, {}
        places = {label: place for place, label in enumerate(self._site.local.labels)}
        served = [places.get(label, -1) for label in self._site.adapted.labels]

        def adopted(member: Member) -> Member:
            return without_answers(self._moved(member, self._local_texts))

        for index, share in blend.shares.items():
            members = [adopted(m) for m in self._local.members if m.blueprint.member == index]
            copies = [
                Copy(adopted(copy.member), self.held_out.take(copy.held_out.rows))
                for copy in blend.copies
                if copy.member.blueprint.member == index and copy.held_out is not None
            ]
            weights[MemberEnsemble(self._plan.local.members[index], members, [(1, copies)])] = (
                np.append(share, 0)[served]
            )
        return Mixture(weights, np.zeros(len(served)), self.held_out, self.setting.link)

    def answering(self) -> list[Member]:
        """The parent's members that only decode answers."""
        return [self._moved(member) for member in self._parent.members if not len(member.decoders)]

    def with_answers(self, member: Member) -> Member:
        """Train answer decoders that no loss of their member has trained."""
        recipe = self._plan.local.answers
        assert recipe is not None
        table = [q for q in self._site.additions.questions if q.is_scalar]
        own_state = not len(member.decoders)
        additions = replace(self._site.additions, questions=tuple(table) if own_state else ())
        with seeded(self._seed):
            grown = GrownMember.grown(
                member, additions.encoders(recipe, self._texts), (), self._answer_decoders(member)
            )
            if not (grown.new or self._fine_tune):
                return member
            old = [grown.member] if own_state else grown.member.answer_decoders
            if not own_state:
                recipe = recipe.of_answers_alone()
            whole, anchor = Fold(self.examples, None), self._plan.porting.anchors[0]
            free = old if self._fine_tune else ()
            return grown.train(recipe, whole, free, anchor, None, "answers", self._log)

    def _trained(self, ensemble: MemberEnsemble, serves: Array, anchor: float) -> MemberEnsemble:
        """Each copy learns on one fold. Further folds only give held-out logits."""
        site, recipe, first = self._site, ensemble.recipe, ensemble.members[0]
        index, counts = first.blueprint.member, site.trained & (serves | site.is_new)
        decoders = (
            [Placement(recipe.decoder, labels=site.additions.labels)]
            if site.additions.labels
            else []
        )
        solved = not recipe.settings.training.epochs or not first.descends
        if solved or not counts.any() or not (self._fine_tune or self._encoders[index] or decoders):
            return ensemble
        device = self.examples.device
        contribution = Contribution(
            torch.as_tensor(counts, device=device),
            functional.pad(self._parent.slope.to(device), (0, len(site.additions.labels)), value=1),
            functional.pad(self._parent.intercept.to(device), (0, len(site.additions.labels))),
        )
        after, before = [], []
        turns = range(max(len(ensemble.members), self._folds_needed()))
        for turn, member, fold in zip(turns, cycle(ensemble.members), cycle(self._folds)):
            answers = self._answer_decoders(member) if "decoded" in recipe.needs else []
            with seeded(self._seed, index, turn + 1):
                grown = GrownMember.grown(member, self._encoders[index], decoders, answers)
                old = [grown.member] if self._fine_tune else []
                title = f"received{index}/anchor{anchor:g}/fold{turn}"
                grown.train(recipe, fold, old, anchor, contribution, title, self._log)
            after.append(Copy(grown.member, fold.held_out))
            before.append(Copy(member, fold.held_out))
        # A held-out record gets the received ensemble, plus what its own fold's copy learned.
        trials = [*ensemble.trials, (1, after), (-1, before)]
        return MemberEnsemble(
            recipe, [copy.member for copy in after[: len(ensemble.members)]], trials
        )

    def _folds_needed(self) -> int:
        if self._site.valid is not None:
            return 1
        held = (fold.held_out.rows for fold in self._folds if fold.held_out is not None)
        return sum(bool(np.isin(rows, self.held_out.rows).any()) for rows in held)

    def _answer_decoders(self, member: Member) -> list[Placement]:
        table = [q for q in self._site.additions.questions if q.is_scalar]
        had = member.blueprint.answer_decoders
        return [Placement.serving(had[0].part, table)] if had and table else []

    def _moved(self, member: Member, texts: dict[str, str] | None = None) -> Member:
        return moved(member, self.setting, texts=texts or {}).to(self.examples.device)

    def _padded(self, values: torch.Tensor) -> Array:
        return np.pad(values.double().cpu().numpy(), (0, len(self._site.additions.labels)))


def without_answers(member: Member) -> Member:
    if not len(member.answer_decoders):
        return member
    blueprint = replace(member.blueprint, answer_decoders=())
    return rebuilt(member, blueprint, member.setting).to(next(member.parameters()).device)

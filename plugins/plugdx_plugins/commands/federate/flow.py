"""``federate`` and ``join``: one model across sites whose records never leave them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from plugdx import Model
from plugdx.commands import checked, read_config
from plugdx.models import open_model
from plugdx.outcomes import Keys
from plugdx.tracking import Run, check_tracking
from plugdx.training import Coordinator, Message, Rounds, Site, evaluation_requests
from plugdx_runtime import UserError

from .._reports import check_writable
from .rehearsal import rehearsal, rehearsed_sites
from .report import comparison, write_report
from .sent import log_sent
from .settings import OTHER_ROUNDS, Address, Coordination, Membership, require_loopback, site_name

Say = Callable[[str], None]
_FAREWELL_SECONDS = 5  # for which it waits on a site that is away


class Federation:
    """A coordinator. Whatever can be refused is refused here, before any connection."""

    def __init__(
        self,
        config: Path,
        overrides: Sequence[str] = (),
        link: str | None = None,
        rehearse: Sequence[Path] = (),
        say: Say = print,
    ) -> None:
        _require_flower()
        file = read_config(config, overrides)
        values = dict(file.values)
        self._settings = checked(
            Coordination,
            values.pop("federation", None) or {},
            f"{file.name}: 'federation'",
            file.folder,
        )
        self._file, self._say = replace(file, values=values), say
        self._address = Address.parse(link) if link else None
        self._rehearsed = rehearsed_sites(config, overrides, rehearse)
        self.sites = [*(self._rehearsed or self._settings.sites)]
        if not self.sites:
            raise UserError(f"{file.name}: name the sites to wait for under 'federation.sites'")
        if self._address and not self._settings.tls:
            require_loopback(self._address.host)
            require_loopback(self._settings.listen or self._address.host)

    def train(self, out: Path, register: str | None = None) -> tuple[Model, Path]:
        """Returns the model, and the path of its report."""
        beside = out.resolve().with_name(f"{out.resolve().name}-federation")
        coordinator = Coordinator(self._file, out)
        check_writable(beside)
        check_tracking(register)
        if len(self.sites) < 2:
            raise UserError("a federation needs at least two sites. For one, use 'plugdx train'")
        with (
            Run(coordinator.experiment, out.name) as run,
            self._connected(beside) as (rounds, farewells),
        ):
            joint = coordinator.train(rounds, self._settings.rounds - OTHER_ROUNDS, run.id)
            sites = {site: comparison(said) for site, said in joint.said.items()}
            farewells |= {site: str(own["verdict"]) for site, own in sites.items()}
            outcome = open_model(model := Model(joint.model)).outcome
            report = write_report(beside, out.name, outcome, sites, True, rounds.received)
            digests = "".join(said["data"]["digest"][:8] for said in joint.said.values())
            run.describe(model.manifest["config"], digests)
            run.tag({"sites": ", ".join(self.sites)})
            run.log_file(report)
            run.log_model(joint.model, register)
            rounds.discard()
        return model, report

    def evaluate(self, source: str, out: Path) -> tuple[dict[str, Keys], Path]:
        """Each site's scores for a stored model, by file, and the path of their report."""
        check_writable(out)
        requests, model = evaluation_requests(source, self.sites), open_model(source)
        name, outcome = model.folder.name, model.outcome
        with self._connected(out) as (rounds, farewells):
            scores = {site: reply.content for site, reply in rounds.ask(requests).items()}
            farewells |= dict.fromkeys(scores, "The coordinator has this site's scores.")
            rounds.discard()
        return scores, write_report(out, name, outcome, scores, False, rounds.received)

    @contextmanager
    def _connected(self, folder: Path) -> Iterator[tuple[Rounds, dict[str, str]]]:
        """The rounds, and what to tell each site once they have succeeded.

        After a failure the sites are told nothing. They wait, so that the run can be resumed.
        """
        from .flower.link import open_link

        with ExitStack() as stack:
            address, settings, watch = self._address, self._settings, lambda: None
            if address is None:
                for site, (config, overrides) in self._rehearsed.items():
                    _check_site(site, config, overrides)
                address, settings, watch = stack.enter_context(
                    rehearsal(self._rehearsed, settings, folder / "sent")
                )
            link = stack.enter_context(open_link(address, settings, watch))
            self._say(f"Waiting at {address} for {', '.join(self.sites)}")
            farewells: dict[str, str] = {}
            try:
                yield Rounds(self.sites, link.ask, folder / "rounds", self._say), farewells
            except UserError:
                if self._rehearsed:
                    link.pause(2 * _FAREWELL_SECONDS)  # for a stopped site to give its own reason
                raise
            with suppress(UserError):  # the work is done, even if a site has left
                last = {
                    site: Message("end", {"text": text}).encoded()
                    for site, text in farewells.items()
                }
                link.ask(last, _FAREWELL_SECONDS)


def join(
    config: Path, link: str, name: str, log: Path, overrides: Sequence[str] = (), say: Say = print
) -> None:
    """Take part as one site until the run ends. All that is sent is kept in ``log``."""
    _require_flower()
    from .flower.node import serve

    address, file = Address.parse(link), read_config(config, overrides)
    keys = file.values.get("federation") or {}
    membership = checked(Membership, keys, f"{file.name}: 'federation'", file.folder)
    if not membership.tls:
        require_loopback(address.host)
    check_writable(log)
    site = Site(site_name(name), config, overrides)
    ended: list[Exception | None] = []

    def answer(payload: bytes) -> bytes:
        try:
            request = Message.decoded(payload, "the coordinator")
            say(request.content["text"] if request.step == "end" else f"Step: {request.step}")
            reply = Message("end") if request.step == "end" else site.answer(request)
            log_sent(reply, log)
            ended.extend([None] * (request.step == "end"))
        except Exception as error:  # its text may quote a record, so it is raised here and not sent
            ended.append(error)
            log_sent(reply := Message("stopped"), log)
        return reply.encoded()

    say(f"Joining {address} as '{name}'. What this site sends is kept in {log}")
    serve(address, name, membership, answer, lambda: bool(ended), say)
    if ended[0]:
        raise ended[0]


def _check_site(name: str, config: Path, overrides: Sequence[str]) -> None:
    """A rehearsal has every site's records at hand, so it refuses a fault before it starts any."""
    try:
        Site(name, config, overrides)
    except UserError as error:
        raise UserError(f"at the site '{name}': {error}") from None


def _require_flower() -> None:
    if not find_spec("flwr"):
        raise UserError(
            "training across sites needs Flower. In your clone of plugdx, run: "
            "pip install '.[federated]'"
        )

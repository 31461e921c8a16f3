"""``review``: coders' decisions, from a page or a spreadsheet, as a training file."""

from contextlib import suppress
from urllib.parse import urlencode

from plugdx.commands import Arguments
from plugdx.data import check_format, read_codes
from plugdx.models import open_model
from plugdx.records import is_queue
from plugdx_runtime import UserError

from .._flags import check_distinct
from .audit import audit_summary
from .code_search import CodeSearch
from .day import Day
from .file import reviewing
from .order import screen
from .queue import queued_records
from .results import Results
from .server import PrivateServer
from .session import PAGE, Session
from .skipping import Skipping
from .spreadsheet import read_back


def review(arguments: Arguments) -> None:
    check_format(arguments.out)
    check_distinct(arguments.data, arguments.out, arguments.final, arguments.codes)
    model = open_model(arguments.load_model())
    model.require_labels("review")
    table = model.read(arguments.data, arguments.reading)
    has_page = not (is_queue(table) or arguments.no_page or model.pipeline.consults)
    if not (has_page or is_queue(table) or arguments.no_page or arguments.final):
        raise UserError(
            "the page reviews notes. For a questionnaire, fill in the queue of `plugdx predict "
            "--queue FILE`, and give that file to `plugdx review`"
        )
    listed = arguments.codes and read_codes(arguments.codes, like=model.labels)
    search, skipping = CodeSearch(model.schema, listed), Skipping(model, arguments.skip_sure)
    with reviewing(arguments.out, model) as file:
        day = Day(queued_records(model, table) if is_queue(table) else table, file)
        results = Results(day, arguments.final)
        if is_queue(table):
            decided = read_back(table, day, search, arguments.coder)
            print(f"Read {decided} decisions; {(~table.blank).sum() - decided} rows have none yet.")
        else:
            screen(model, day, skipping)
            remarks = f"{skipping.statement()} {skipping.offer()}".strip()
            if has_page:
                session = Session(model, day, results, search, skipping, arguments.audit)
                _serve(session, results, arguments, remarks)
            else:
                print(remarks)
        results.write()
        nothing = f"No record is reviewed yet, so {arguments.out} was not written."
        print(*filter(None, (results.summary() or nothing, audit_summary(day))), sep="\n")


def _serve(session: Session, results: Results, arguments: Arguments, remarks: str) -> None:
    results.write()
    progress = session.progress()
    named = f"&{urlencode({'coder': arguments.coder})}" if arguments.coder else ""
    with (
        PrivateServer(PAGE, arguments.port, session.calls, results.write_if_due) as server,
        suppress(KeyboardInterrupt),
    ):
        print(
            f"{progress['queued'] - progress['finished']} notes to review, "
            f"{progress['finished']} done, {progress['automatic']} coded automatically.\n"
            f"Open {server.address}{named} (Ctrl-C stops it, and loses nothing)\n{remarks}",
            flush=True,
        )
        server.serve_forever()

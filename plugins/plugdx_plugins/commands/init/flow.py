"""Has a dataset plugin draft a config for a user's file."""

from pathlib import Path

from plugdx.commands import working_plugins
from plugdx.data import Dataset, Draft, InitRequest
from plugdx_runtime import UserError

from .form import draft_with_form, reader_of


def draft_config(request: InitRequest, form: Path | None) -> tuple[str, Draft]:
    """The name of the dataset that is to read the file, and its draft."""
    if form:
        dataset = reader_of(form)
        return dataset, draft_with_form(request, dataset, form)
    for dataset, plugin in working_plugins("dataset", Dataset):
        if draft := plugin.draft_config(request):
            return dataset, draft
    raise UserError(f"no dataset plugin can draft a config for {request.data.name}")

"""``update_codes``: applies a new edition of a code list to a trained model."""

import os
import warnings
from pathlib import Path

from plugdx_runtime import DataWarning, UserError

from .._model.certificates import uncertified
from .._model.copying import own_files, write_copy
from .._model.folder import check_replaceable
from .._model.model import Model, ModelSource, load, open_model
from .._model.sites import require_same_labels
from .._records.codes import read_codes


def update_codes(
    model: ModelSource,
    codes: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    encoding: str | None = None,
) -> Model:
    """Write a copy of a model that follows a new code list, without training it again.

    A label that the list lacks, or does not give as valid, is retired: it is never assigned, and a
    record that would have had it is flagged and goes to a person. The others take the list's names.

    Args:
        model: A model, its folder, or its MLflow address.
        codes: The whole list, with the columns that ``data.codes`` takes.
        out: The folder to write. It may be the model's own.
        encoding: That of the list, if it is a text file and not UTF-8.

    Returns:
        The new model. ``manifest["schema"]["retired"]`` maps each retired label to the valid
        codes that it was split into.

    >>> rows = "label,name,parent,valid\\notitis,Otitis,,0\\nH65,Otitis media,otitis,1\\n"
    >>> rows += "effusion,,,1\\nfracture,,,1\\npneumonia,,,1\\n"
    >>> _ = Path("2027.csv").write_text(rows)
    >>> plugdx.update_codes("coder", "2027.csv", "coder-2027").manifest["schema"]["retired"]
    {'otitis': ['H65']}
    """
    check_replaceable(Path(out))
    stored = open_model(model)
    stored.require_labels("update-codes")
    require_same_labels(stored.manifest)
    listed = read_codes(Path(codes), encoding, like=stored.labels)
    files = own_files(stored, Path(out), "updated")
    entries = {label: listed.find(label) for label in stored.labels}
    split = {
        label: listed.successors(label)
        for label, entry in entries.items()
        if not (entry and entry.valid)
    }
    absent = [label for label, successors in split.items() if not (entries[label] or successors)]
    if 2 * len(absent) > len(entries):
        raise UserError(
            f"{listed.source} lacks most of the model's labels, such as {absent[0]!r}. It must be "
            "the whole list, and not only what has changed"
        )
    if len(split) == len(entries):
        raise UserError(
            f"{listed.source} would retire every one of the model's labels, such as "
            f"{stored.labels[0]!r}, so the model could assign nothing. Check that it is the right "
            "list and that its column 'valid' has 1 for a code in use, or train a new model"
        )
    named = {**entries, **{code.label: code for codes in split.values() for code in codes}}
    names = stored.schema.names | {k: code.name for k, code in named.items() if code and code.name}
    retired = {label: [code.label for code in codes] for label, codes in split.items()}
    schema = {**stored.manifest["schema"], "names": names, "retired": retired}
    manifest = {**stored.manifest, "schema": schema}
    if retired.keys() != stored.schema.retired.keys() and manifest["certificate"]:
        manifest = uncertified(manifest)
        message = "the certificate was for other codes, so it is withdrawn. Certify the model again"
        warnings.warn(message, DataWarning, stacklevel=2)
    write_copy(stored, files, manifest, Path(out))
    return load(out)

"""A model with no graph of gains chooses its questions on the page as it does in Python."""

from pathlib import Path

import pytest

import plugdx_runtime
from plugdx.exporting import synthetic_records

FORMAT_1 = Path(__file__).parents[2] / "format_1" / "modn"


@pytest.mark.filterwarnings("ignore::plugdx_runtime.DataWarning")
def test_gains_and_done_are_those_of_python(new_tab, export, serving, tmp_path):
    model = plugdx_runtime.load(FORMAT_1)
    whole = synthetic_records(model, 6, seed=1)
    records = [{k: str(v) for k, v in list(r.items())[:count]} for count, r in enumerate(whole)]
    with serving(export(FORMAT_1, tmp_path / "site")) as address:
        tab = new_tab().open(address)
        plans = tab.run(
            """
            const model = await (await load("model")).loadModel();
            const { plan } = await load("suggestion");
            const planned = (record) => plan(model, new Map(Object.entries(record)));
            const plans = await Promise.all(given.map(planned));
            return plans.map(({ gains, done }) => [Object.fromEntries(gains), done]);
            """,
            records,
        )
    for record, (gains, done) in zip(records, plans, strict=True):
        visit = model.consult()
        for question, value in record.items():
            visit.answer(question, value)
        assert (gains, done) == (pytest.approx(visit.gains(), abs=1e-5), visit.done)
    assert max(plans[0][0].values()) > 0.05

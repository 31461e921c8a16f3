"""Two synthetic clinics. Messages are handed over directly, except in ``test_flower``."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import plugdx
from plugdx._config.file import read_config
from plugdx.training import Coordinator, Message, Rounds, Site

DATA = {"type": "table", "id": "child", "targets": "dx_*", "exclude": ["site"]}
SMALL = {"pipeline": "modn", "folds": 2, "encoder": "additive", "decoder": "linear"}


@pytest.fixture(scope="session")
def write_sites():
    """``write_sites(folder, name=(records, config keys), ...)``: their configs."""

    def write(folder, **sites):
        for name, (frame, keys) in sites.items():
            frame.to_csv(folder / f"{name}.csv", index=False)
            data = {**keys.get("data", DATA), "train": f"{name}.csv"}
            (folder / f"{name}.yaml").write_text(yaml.safe_dump({**SMALL, **keys, "data": data}))
        return {name: folder / f"{name}.yaml" for name in sites}

    return write


@pytest.fixture(scope="session")
def federate():
    """``federate(configs, out)``: the model, every message that a site sent, and its results."""

    def run(configs, out, rounds=8, keys=SMALL, tamper=lambda site, reply: reply):
        sites, sent = {name: Site(name, path) for name, path in configs.items()}, []

        def ask(requests):
            asked = {name: Message.decoded(payload, "") for name, payload in requests.items()}
            replies = {x: tamper(x, sites[x].answer(asked[x])).encoded() for x in asked}
            sent.extend(replies.values())
            return replies

        file = read_config({"data": {**DATA, "train": "sites"}, **keys})
        with warnings.catch_warnings(action="ignore", category=plugdx.DataWarning):
            result = Coordinator(file, out).train(
                Rounds(sites, ask, out.parent / "rounds", len), rounds
            )
        return SimpleNamespace(folder=out, sent=sent, said=result.said)

    return run


@pytest.fixture(scope="session")
def clinic_records(make_visits):
    """The south takes temperatures in Fahrenheit, has no malaria test, and sees less pneumonia."""

    def records(count, seed):
        north, south = make_visits(count, seed), make_visits(2 * count, seed + 1)
        spared = (south.dx_pneumonia == 1) & (np.arange(len(south)) % 4 > 0)
        south = south[~spared].drop(columns="rdt").rename(columns={"temp": "temp_f"})
        south["temp_f"] = (south.temp_f * 1.8 + 32).round(1)
        south["cough"] = south.cough.map({"yes": "present", "no": "absent"})
        return north, south

    return records


SOUTH = {
    "mapping": {
        "temp_f": {"to": "temp", "scale": 5 / 9, "offset": -160 / 9},
        "cough": {"categories": {"present": "yes", "absent": "no"}},
    }
}


@pytest.fixture(scope="session")
def clinics(clinic_records, write_sites, tmp_path_factory):
    north, south = clinic_records(400, 10)
    north.loc[7, ["child", "rdt", "age"]] = ["Zebulon", "Zebulon Quux", 47.123457]
    return write_sites(tmp_path_factory.mktemp("clinics"), north=(north, {}), south=(south, SOUTH))


@pytest.fixture(scope="session")
def joint(clinics, federate, tmp_path_factory):
    return federate(clinics, tmp_path_factory.mktemp("joint") / "model")

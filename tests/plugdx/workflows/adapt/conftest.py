"""A first clinic's model, and a second clinic that asks other questions. All of it is synthetic."""

import numpy as np
import pytest

import plugdx

QUICK = {"folds": 2, "members": [{"decoder": "linear"}], "training": {"min_steps": 60}}


@pytest.fixture(scope="module", autouse=True)
def _brief_answer_decoders():
    """These tests look at which questions are decoded, more than at how well."""
    from plugdx._config.defaults import modn

    with pytest.MonkeyPatch.context() as patch:
        training = {**modn.ANSWERS["training"], "min_steps": 30}
        patch.setattr(modn, "ANSWERS", {**modn.ANSWERS, "training": training})
        yield


@pytest.fixture(scope="session")
def config_for(tmp_path_factory):
    """``config_for(frame, **keys)``: a quick config for a table of visits."""

    def config(frame, data=None, **keys):
        path = tmp_path_factory.mktemp("site") / "visits.csv"
        frame.drop(columns="site", errors="ignore").to_csv(path, index=False)
        table = {"type": "table", "train": str(path), "id": "child", "targets": ["dx_*"]}
        return {"pipeline": "modn", "data": table | (data or {}), **QUICK, **keys}

    return config


@pytest.fixture(scope="session")
def parent(make_visits, config_for, tmp_path_factory):
    """It never asked about cough, on which pneumonia mostly depends."""
    config = config_for(make_visits(600).drop(columns="cough"), abstention="confidence")
    return plugdx.train(config, tmp_path_factory.mktemp("parents") / "first")


@pytest.fixture(scope="session")
def second_clinic(make_visits):
    """Asks about cough but not temperature, has a new test result, and diagnoses wasting too."""

    def visits(count, seed):
        frame, chance = make_visits(count, seed), np.random.default_rng(seed + 100)
        faint = chance.random(count) < 0.09
        return frame.drop(columns=["temp", "site"]).assign(
            rdt=frame.rdt.mask(faint, "faint"),
            dx_malaria=frame.dx_malaria.mask(faint, 1),
            dx_wasting=(3 * frame.noise + chance.logistic(size=count) > 1).astype(int),
        )

    return visits


@pytest.fixture(scope="session")
def adapted(parent, second_clinic, config_for, tmp_path_factory):
    """The parent adapted to the second clinic, by strategy, with weight decay on."""
    folder = tmp_path_factory.mktemp("adapted")
    second_clinic(400, seed=2).to_csv(folder / "test.csv", index=False)
    config = config_for(
        second_clinic(300, seed=1),
        {"test": str(folder / "test.csv")},
        training={"min_steps": 60, "weight_decay": 0.5},
    )
    return {
        strategy: plugdx.adapt(parent.folder, config, folder / strategy, strategy=strategy)
        for strategy in ("modular", "fine-tune")
    }

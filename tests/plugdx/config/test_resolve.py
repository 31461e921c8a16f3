import pytest

from plugdx import UserError
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve


def resolved(config, *overrides):
    return resolve(read_config(config, overrides))


def test_the_paper_preset_is_modn_as_published(modn_config):
    stored = resolved(modn_config, "preset=paper").stored
    (member,) = stored["members"]
    assert (member["state"], member["encoder"]) == (30, {"type": "mlp", "hidden": 32})
    assert member["answer_decoder"] == {"type": "answers", "hidden": 10, "shared": False}
    assert {loss["type"]: loss["weight"] for loss in member["losses"]} == dict.fromkeys(
        ["bce", "known_answers", "unknown_answers", "idempotence", "state_change"], 1
    )
    training = member["training"]
    assert (training["epochs"], training["batch"], training["rate"]) == (270, None, 0.01)
    assert (training["weight_decay"], training["betas"]) == (0, [0.9, 0.999])
    assert (stored["threshold"], stored["levels"]) == (0.5, "infer")


def test_an_override_changes_one_option_and_keeps_the_preset_s_others(modn_config):
    (member,) = resolved(modn_config, "preset=paper", "answer_decoder.hidden=4").members
    assert member.answer_decoder.stored == {"type": "answers", "hidden": 4, "shared": False}


def test_top_level_keys_apply_to_every_member_unless_it_has_its_own(modn_config):
    config = {**modn_config, "state": 7, "members": [{"encoder": "mlp"}, {"state": 9}]}
    assert [member.settings.state for member in resolved(config).members] == [7, 9]


@pytest.mark.parametrize("name", ["modn_config", "deeptag_config"])
@pytest.mark.parametrize("preset", [None, "paper"])
def test_a_resolved_config_resolves_to_itself(request, name, preset):
    stored = resolved({**request.getfixturevalue(name), "preset": preset}).stored
    assert resolved(stored).stored == stored


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("encodr=mlp", "unknown key 'encodr'. Did you mean 'encoder'"),
        ("encoder=mpl", "unknown encoder 'mpl'.*Known: additive, cnn"),
        ("encoder={type: mlp, hiden: 3}", "'mlp': unknown key 'hiden'.*Known: hidden"),
        ("training.epochs=-1", "'training.epochs'"),
        ("preset=papr", "unknown preset 'papr'"),
        ("losses=[{weight: 2}]", "needs the key 'type'"),
        ("decoder=answers", "'answers' does not fit here"),
        ("threshold=1.5", "threshold"),
        ("abstention={type: confidence, cutoff: 0.1, share: 0.1}", "not both"),
    ],
)
def test_a_mistake_names_its_key(modn_config, override, message):
    with pytest.raises(UserError, match=message):
        resolved(modn_config, override)


def test_a_modn_key_is_refused_on_deeptag(deeptag_config):
    with pytest.raises(UserError, match="'state' applies to the pipeline 'modn' only"):
        resolved(deeptag_config, "state=8")

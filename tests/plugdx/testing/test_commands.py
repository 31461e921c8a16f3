import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator
from pydantic import Field

import plugdx
from plugdx._config.json_schema import config_schema
from plugdx.parts import Abstention, Loss

_PACKAGE = '''
from plugdx.parts import Loss, known_mean
from plugdx_registry import hookimpl

class Squared(Loss):
    """The squared error.

    More about it.
    """

    class Options(Loss.Options):
        scale: float{default}
        """Multiplies the error
        before it is squared."""
        #: Described as plugins once were.
        floor: float = 0

    def forward(self, trace, batch):
        errors = self.options.scale * (trace.logits.sigmoid() - batch.targets.unsqueeze(1))
        return {result}

@hookimpl
def plugdx_register(register):
    register("loss", "{name}", __name__ + ":{target}")
'''
_SOUND = "known_mean(errors.square(), trace.weights, batch.known)"


def package(name, result=_SOUND, default=" = 2", target="Squared"):
    return _PACKAGE.format(name=name, result=result, default=default, target=target)


@pytest.fixture
def mixed_company(add_package):
    add_package("sound", package("squared"))
    add_package("careless", package("careless", result="errors.square().mean()"))
    add_package("absent", package("absent", target="NoSuchClass"))
    add_package("broken", "import no_such_dependency")


def test_list_describes_each_plugin_and_says_why_others_failed(cli, mixed_company):
    status, output, _ = cli("plugins", "list")
    assert status == 0
    assert re.search(r"^loss +squared +plugdx-sound +1\.2 +The squared error\.$", output, re.M)
    assert re.search(r"^encoder +mlp +plugdx ", output, re.M)
    assert re.search(r"plugdx-broken failed to load: .*no_such_dependency", output)
    assert re.search(r"'absent' from plugdx-absent failed to load: .*NoSuchClass", output)


def test_show_gives_each_option_with_its_values_default_and_meaning(cli, mixed_company):
    status, output, _ = cli("plugins", "show", "squared")
    assert status == 0
    assert re.search(r"^weight +number >= 0 +1\b", output, re.M)
    assert re.search(r"^scale +number +2 +Multiplies the error before it is squared", output, re.M)


def test_show_tells_apart_two_kinds_with_one_name(cli):
    assert re.findall(r"^(\w+) mlp,", cli("plugins", "show", "mlp")[1], re.M) == [
        "decoder",
        "encoder",
    ]
    assert "decoder mlp" not in cli("plugins", "show", "mlp", "--kind", "encoder")[1]


@pytest.mark.parametrize("name", ["absent", "broken"])
def test_showing_a_broken_plugin_gives_the_reason(cli, mixed_company, name):
    status, _, errors = cli("plugins", "show", name)
    assert status == 2 and "failed to load" in errors


@pytest.mark.parametrize(
    ("name", "status", "saying"),
    [
        ("squared", 0, "0 failed, 0 skipped"),
        ("plugdx-sound", 0, "0 failed, 0 skipped"),
        ("careless", 1, "FAILED   unknown_labels"),
        ("absent", 1, "NoSuchClass"),
        ("broken", 1, "no_such_dependency"),
    ],
)
def test_only_the_named_plugin_decides_the_status(cli, mixed_company, name, status, saying):
    result = cli("plugins", "check", name)
    assert result[0] == status and saying in result[1]


def test_with_no_name_any_failure_decides_the_status(cli, add_package):
    add_package("broken", "import no_such_dependency")
    status, output, _ = cli("plugins", "check", "--kind", "abstention")
    assert status == 1
    assert "abstention confidence" in output and "FAILED   registers" in output


def test_two_packages_with_one_name_fail_by_name(cli, add_package):
    add_package("first", package("squared"))
    add_package("second", package("squared"))
    status, output, _ = cli("plugins", "check", "squared")
    assert status == 1 and "plugdx-first and plugdx-second" in " ".join(output.split())


def test_an_unknown_name_is_the_users_mistake(cli):
    status, _, errors = cli("plugins", "check", "bcee")
    assert status == 2 and "Did you mean 'bce'?" in errors


def test_a_required_option_means_a_skip_until_it_is_given(cli, add_package):
    add_package("needy", package("needy", default=""))
    status, output, _ = cli("plugins", "check", "needy")
    assert status == 0 and "1 passed, 0 failed, 11 skipped" in output and "'scale'" in output
    assert (
        "12 passed, 0 failed, 0 skipped" in cli("plugins", "check", "needy", "--set", "scale=3")[1]
    )
    status, _, errors = cli("plugins", "check", "needy", "--set", "scael=3")
    assert status == 2 and "Did you mean 'scale'?" in errors


def test_every_set_of_check_options_is_tried(cli, site):
    class Rooted(Loss):
        class Options(Loss.Options):
            power: float = Field(2, gt=0)

        @classmethod
        def check_options(cls, folder):
            return [{}, {"power": 0.5}]

        def forward(self, trace, batch):
            return trace.logits.abs().pow(self.options.power).mean()

    plugdx.register("loss", "rooted", Rooted)
    status, output, _ = cli("plugins", "check", "rooted")
    assert status == 1 and "extreme_logits: with the options {'power': 0.5}" in output


def test_a_notebook_class_is_listed_and_skips_only_the_fresh_process(cli, site):
    class Doubt(Abstention):
        def forward(self, outputs):
            return (-outputs.logits.abs()).sigmoid().amax(dim=1)

    plugdx.register("abstention", "doubt", Doubt)
    assert re.search(r"^abstention +doubt ", cli("plugins", "list")[1], re.M)
    status, output, _ = cli("plugins", "check", "doubt")
    assert status == 0 and "skipped  reloads" in output and "0 failed, 1 skipped" in output


def test_checking_needs_no_pytest_and_leaves_nothing_behind(tmp_path):
    script = "import sys; sys.modules['pytest'] = None; from plugdx._cli import main; "
    script += "sys.exit(main(['plugins', 'check', 'table']))"
    (work := tmp_path / "work").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path))
        subprocess.run([sys.executable, "-c", script], cwd=work, check=True)
    assert not any(work.iterdir()) and not any(tmp_path.glob("plugdx-*"))


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(config_schema())


def test_the_schema_is_valid_and_knows_installed_plugins(cli, mixed_company, modn_config):
    status, output, _ = cli("plugins", "schema")
    assert status == 0
    Draft7Validator.check_schema(schema := json.loads(output))
    accepts = Draft7Validator(schema).is_valid
    assert accepts({**modn_config, "losses": ["bce", {"type": "squared", "scale": 3}]})
    assert not accepts({**modn_config, "losses": [{"type": "squared", "scael": 3}]})


def test_the_schema_accepts_real_configs(validator, modn_config, deeptag_config, modn_model):
    examples = (Path(__file__).parents[3] / "examples").glob("*.yaml")
    written = [yaml.safe_load(path.read_bytes()) for path in examples]
    assert written
    for config in (*written, modn_config, deeptag_config, modn_model.manifest["config"]):
        validator.validate(config)


@pytest.mark.parametrize(
    "data",
    [
        {"test": "test.csv"},
        {"test": ["a.csv", "b.csv"]},
        {"test": {"north": "a.csv"}},
        {"targets": "dx_*", "exclude": [2020], "id": 1},
        {"missing": [-99, "?"]},
    ],
)
def test_the_schema_accepts_the_short_forms_that_training_does(validator, modn_config, data):
    validator.validate({**modn_config, "data": modn_config["data"] | data})


@pytest.mark.parametrize(
    "mistake",
    [
        {"encodr": "mlp"},
        {"encoder": "mpl"},
        {"encoder": {"type": "mlp", "hiden": 3}},
        {"encoder": {"type": "mlp", "hidden": 0}},
        {"encoders": {"age": "bce"}},
        {"members": [{"decoder": "lstm"}]},
        {"penalties": ["rigde"]},
        {"data": {"type": "table"}},
        {"training": {"epochs": "many"}},
    ],
)
def test_the_schema_rejects_mistakes(validator, modn_config, mistake):
    assert not validator.is_valid(modn_config | mistake)


def test_a_notebook_class_cannot_take_an_installed_name():
    with pytest.raises(plugdx.UserError, match="already offers the abstention 'confidence'"):
        plugdx.register(
            "abstention", "confidence", type("Mine", (Abstention,), {"__module__": "m"})
        )
    with pytest.raises(plugdx.UserError, match="takes a class"):
        plugdx.register("abstention", "mine", "module:Class")

"""Batch scoring on Spark in local mode. Run by `make test-spark`, which installs pyspark."""

import sys

import mlflow.pyfunc
import pandas as pd
import pytest

import plugdx

sql = pytest.importorskip("pyspark.sql")


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {"spark.ui.enabled": "false", "spark.sql.execution.arrow.maxRecordsPerBatch": 64}
        with sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as made:
            yield made


def scored(spark, records, address):
    """As docs/tracking.md has it."""
    predict = mlflow.pyfunc.spark_udf(spark, address, env_manager="local")
    return records.withColumn("prediction", predict(sql.functions.struct("*")))


@pytest.mark.parametrize(
    ("pipeline", "make", "form"),
    [("modn", "visits", "csv"), ("modn", "visits", "parquet"), ("deeptag", "notes", "csv")],
)
def test_spark_gives_the_command_lines_predictions(
    spark, cli, request, tmp_path, pipeline, make, form
):
    config, address = request.getfixturevalue(f"{pipeline}_config"), f"models:/{pipeline}@{form}"
    model = plugdx.train(config, tmp_path / "model", register=f"{pipeline}@{form}")
    table, data = request.getfixturevalue(f"make_{make}")(300, seed=7), tmp_path / f"new.{form}"
    key = config["data"]["id"]
    table[key] = "00" + table[key]
    table.loc[0, table.columns[1:]] = None
    getattr(table, f"to_{form}")(data, index=False)
    assert cli("predict", model.folder, data, "--out", tmp_path / "expected.parquet")[0] == 0

    records = spark.read.load(str(data), form, header=True, multiLine=True, escape='"')
    found = scored(spark, records.repartition(2), address).select(key, "prediction.*").toPandas()
    expected = pd.read_parquet(tmp_path / "expected.parquet")
    assert expected["flags"][0] == "no_input"
    pd.testing.assert_frame_equal(
        found.set_index(key).loc[expected[key]],
        expected.set_index(key),
        check_dtype=False,
        check_index_type=False,
        atol=1e-6,
    )


def test_a_misspelt_column_fails_the_job_by_name(spark, modn_model):
    records = spark.createDataFrame([(38.5, 3.0)], ["tmep", "age"])
    with pytest.raises(Exception, match="no question named 'tmep'"):
        scored(spark, records, f"runs:/{modn_model.manifest['run']}/model").collect()

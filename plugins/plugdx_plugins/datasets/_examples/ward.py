"""A synthetic hospital ward, with measurements over time. It describes no real patient."""

import numpy as np
import pandas as pd

CONFIG = """\
# A synthetic ward with invented rates: not for the care of anyone.
pipeline: modn
data:
  type: table
  train: ward.csv
  id: stay
  targets: [sepsis]
  inputs:
    vitals: {type: measurements, file: ward_vitals.csv, at: assessed}
questions:
  vitals: {wording: Vital signs and laboratory results, cost: 3}
intended_use: A demonstration, trained on synthetic stays.
"""

_MEASURED = {
    "heart rate": ("/min", 82, 9, 14, 8),
    "temperature": ("Cel", 37, 0.4, 0.4, 8),
    "lactate": ("mmol/L", 1.5, 0.3, 0.9, 2),
    "sodium": ("mmol/L", 139, 2.5, 0, 2),
}
"""A measurement's unit, usual value, spread, rise with sepsis, and readings in each stay."""


def synthetic_stays(count: int, first: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stays, and their measurements from a day before the assessment to six hours after."""
    chance = np.random.default_rng(first)
    age, sepsis = chance.integers(25, 95, count), chance.random(count) < 0.25
    stays = pd.DataFrame(
        {
            "stay": [f"synthetic-{first + row:04}" for row in range(count)],
            "assessed": pd.Timestamp("2026-01-05 09:30") + pd.to_timedelta(range(count), "h"),
            "age": age,
            "confused": np.where(chance.random(count) < 0.1 + 0.3 * sepsis, "yes", "no"),
            "sepsis": sepsis.astype(int),
        }
    )
    parts = []
    for name, (unit, usual, spread, rise, readings) in _MEASURED.items():
        own = np.repeat(np.arange(count), readings)
        minutes = chance.integers(-24 * 60, 6 * 60, len(own))
        noise = chance.normal(0, spread, count)[own] + chance.normal(0, spread / 2, len(own))
        values = usual + noise + rise * sepsis[own] * (1 + minutes / (24 * 60))
        times = stays["assessed"].to_numpy()[own] + pd.to_timedelta(minutes, "min")
        rows = {"time": times, "name": name, "value": values.round(1), "unit": unit}
        parts.append(pd.DataFrame({"stay": stays["stay"].to_numpy()[own], **rows}))
    return stays, pd.concat(parts).sort_values(["stay", "time"])

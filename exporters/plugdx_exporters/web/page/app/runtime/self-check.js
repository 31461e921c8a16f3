// Runs the export's synthetic records, and throws unless this browser gets what Python got.

const TOLERANCE = 1e-4;

export async function selfCheck(model) {
  for (const [place, check] of model.description.checks.entries()) {
    const prediction = await model.predict(new Map(check.record));
    const expected = [...check.probabilities, check.risk];
    const found = [...prediction.probabilities, prediction.risk];
    const gap = expected.reduce((most, value, i) => Math.max(most, Math.abs(value - found[i])), 0);
    if (!(gap <= TOLERANCE)) {
      throw new Error(
        `The self-check failed: on synthetic record ${place + 1} this browser's result is ` +
          `${gap.toPrecision(2)} away from the one recorded at export.`,
      );
    }
  }
}

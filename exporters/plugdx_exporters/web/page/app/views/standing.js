// Where each label stands, judged by itself. Never more assured than Python's prediction.

/** The labels' places, from the likeliest down. */
export function ranked({ probabilities }) {
  return [...probabilities.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
}

/**
 * A Map from the key of a group's words to its labels, from the likeliest down. The last group
 * holds the labels that need no attention.
 */
export function standing(model, prediction) {
  const { probabilities, assigned } = prediction;
  const { doubt, ruled_out: ruledOut, pipeline } = model.description;
  const likely = (label) => assigned[label] && 1 - probabilities[label] <= doubt;
  const any = () => true;
  let tests;
  if (pipeline === "modn") {
    const open = (label) => assigned[label] || probabilities[label] >= ruledOut;
    tests = { likely, open, ruled_out: any };
  } else {
    tests = { codes_likely: likely, codes_doubtful: (label) => assigned[label], codes_other: any };
  }
  const keys = Object.keys(tests);
  const groups = new Map(keys.map((key) => [key, []]));
  for (const label of ranked(prediction)) {
    groups.get(keys.find((key) => tests[key](label))).push(label);
  }
  return groups;
}

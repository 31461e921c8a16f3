// The labels that need no review: a port of sure_labels in plugdx_runtime/_certificate.py.

/** Their places, likeliest first; null for a model with no certified precision. */
export function sureLabels(description, probabilities, assigned, flagged) {
  if (description.sure === undefined) return null;
  if (flagged) return [];
  return [...probabilities.keys()]
    .filter((label) => assigned[label] && probabilities[label] >= Math.fround(description.sure))
    .sort((first, second) => probabilities[second] - probabilities[first])
    .slice(0, description.most_sure);
}

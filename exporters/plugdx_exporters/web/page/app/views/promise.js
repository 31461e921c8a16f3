// What the model's certificate promises of a result, as sentences to stand beside it.

import { exactPercent, percent, say } from "./words.js";

export function promiseWording({ description }, prediction) {
  const { certificate, pipeline } = description;
  if (!certificate) return [say("promise_none")];
  if (pipeline === "modn") return [say("promise_whole_records")];
  if (prediction.abstain) return [say("promise_not_this")];
  const { promise = "risk", confidence, error } = certificate;
  const terms = { rate: exactPercent(certificate[promise]), confidence: exactPercent(confidence) };
  return [
    say(`promise_by_${promise === "risk" ? error : promise}`, terms),
    observed(certificate),
    say("promise_same_source"),
  ];
}

/** What the records behind the certificate showed. An older one did not keep it. */
function observed(certificate) {
  const figures = (key, shares) =>
    Object.values(shares).every(Number.isFinite) &&
    say(key, Object.fromEntries(Object.entries(shares).map(([name, x]) => [name, percent(x)])));
  const errors = certificate.observed_any_error;
  const { observed_precision: precision, observed_recall: recall } = certificate;
  const full = certificate.promise === "precision" ? "promise_observed_sure" : "promise_observed";
  return (
    figures("promise_observed_coverage", { coverage: certificate.observed_coverage }) ||
    figures(full, { precision, recall, errors }) ||
    figures("promise_observed_errors", { errors })
  );
}

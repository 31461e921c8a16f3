// Which question to ask next: a port of Consultation.suggest and plugdx_runtime/_information.py.

const MOST_CATEGORIES = 12;
// The midpoints of seven equally likely slices of a normal distribution.
const NORMAL_POINTS = [-1.465, -0.792, -0.366, 0.0, 0.366, 0.792, 1.465];

/** The unanswered columns, by expected information about the labels per unit of cost. */
export async function suggest(model, record) {
  const open = model.coder.answers.filter((question) => !record.has(question.name));
  const gains = await information(model, record, open);
  const worth = (question) => (gains.get(question) ?? 0) / question.cost;
  const texts = model.description.questions.filter((question) => question.kind === "text");
  return [
    ...open.sort((one, other) => worth(other) - worth(one)).map((question) => question.name),
    ...texts.flatMap((question) => question.columns).filter((column) => !record.has(column)),
  ];
}

/** Tries each question's likely answers. One that no decoder foresees gets no gain. */
async function information(model, record, questions) {
  const places = new Map(model.description.decoded);
  const foreseen = questions.filter((question) => places.has(question.name));
  if (!foreseen.length) return new Map();
  const coded = model.coder.code(record);
  const { decoded } = await model.run([coded], ["decoded"]);
  const likely = foreseen.map((q) => likelyAnswers(q, [...decoded.subarray(...places.get(q.name))]));
  const rows = foreseen.flatMap((question, i) =>
    likely[i].values.map((value) => {
      const answers = coded.answers.slice();
      answers[model.coder.answers.indexOf(question)] = value;
      return { ...coded, answers };
    }),
  );
  const outcomes = await model.score(rows);
  const gain = ({ chances }) => mutualInformation(chances, outcomes.splice(0, chances.length));
  return new Map(foreseen.map((question, i) => [question, gain(likely[i])]));
}

function likelyAnswers(question, decoded) {
  const numeric = question.kind === "numeric";
  const values = numeric
    ? NORMAL_POINTS.map((point) => decoded[0] + decoded[1] * point)
    : [...decoded.keys()].sort((a, b) => decoded[b] - decoded[a]).slice(0, MOST_CATEGORIES);
  const weights = values.map((value) => (numeric ? 1 : decoded[value]));
  return { values, chances: weights.map((weight) => weight / sum(weights)) };
}

/** Between an answer and each label, summed; `outcomes` is [answer][label]. */
function mutualInformation(chances, outcomes) {
  const expected = (of) => sum(outcomes.map((outcome, answer) => chances[answer] * of(outcome)));
  const gain = (label) => entropy(expected((p) => p[label])) - expected((p) => entropy(p[label]));
  return sum([...outcomes[0].keys()].map(gain));
}

function entropy(probability) {
  const p = Math.min(Math.max(probability, 1e-12), 1 - 1e-12);
  return -p * Math.log(p) - (1 - p) * Math.log1p(-p);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

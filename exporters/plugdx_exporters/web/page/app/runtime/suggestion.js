// Which question to ask next: a port of Consultation.suggest and plugdx_runtime/_information.py.

const MOST_CATEGORIES = 12;
// The midpoints of seven equally likely slices of a normal distribution.
const NORMAL_POINTS = [-1.465, -0.792, -0.366, 0.0, 0.366, 0.792, 1.465];

/** The unanswered columns, by expected information about the labels per unit of cost. */
export async function suggest(model, record) {
  const open = model.coder.answers.filter((question) => !record.has(question.name));
  const gains = await information(model, record, open);
  const worth = (question) => (gains.get(question.name) ?? 0) / question.cost;
  const texts = model.description.questions.filter((question) => question.kind === "text");
  return [
    ...open.sort((one, other) => worth(other) - worth(one)).map((question) => question.name),
    ...texts.flatMap((question) => question.columns).filter((column) => !record.has(column)),
  ];
}

/** Tries each question's likely answers. One that no decoder foresees gets no gain. */
export async function information(model, record, questions) {
  const places = new Map(model.description.decoded);
  const foreseen = questions.filter((question) => places.has(question.name));
  if (!foreseen.length) return new Map();
  const coded = model.coder.code(record);
  const { decoded, probabilities } = await model.run([coded], ["decoded", "probabilities"]);
  const likely = foreseen.map((q) =>
    likelyAnswers(q, [...decoded.subarray(...places.get(q.name))]),
  );
  const rows = foreseen.flatMap((question, i) =>
    likely[i].values.map((value) => {
      const answers = coded.answers.slice();
      answers[model.coder.answers.indexOf(question)] = value;
      return { ...coded, answers };
    }),
  );
  const outcomes = await model.score(rows);
  const gain = ({ chances }) =>
    informationGain(chances, outcomes.splice(0, chances.length), probabilities);
  // A question tells nothing unless it gets an answer, so one that seldom does counts for less.
  return new Map(foreseen.map((q, i) => [q.name, q.answer_rate * gain(likely[i])]));
}

function likelyAnswers(question, decoded) {
  const numeric = question.kind === "numeric";
  const values = numeric
    ? NORMAL_POINTS.map((point) => decoded[0] + decoded[1] * point)
    : [...decoded.keys()].sort((a, b) => decoded[b] - decoded[a]).slice(0, MOST_CATEGORIES);
  const weights = values.map((value) => (numeric ? 1 : decoded[value]));
  return { values, chances: weights.map((weight) => weight / sum(weights)) };
}

/** The expected divergence of `after` [answer][label] from `now` [label], over all labels. */
function informationGain(chances, after, now) {
  const fromNow = (outcome) => sum([...outcome].map((p, label) => divergence(p, now[label])));
  return sum(after.map((outcome, answer) => chances[answer] * fromNow(outcome)));
}

function divergence(...probabilities) {
  const [p, q] = probabilities.map((value) => Math.min(Math.max(value, 1e-12), 1 - 1e-12));
  return p * Math.log(p / q) + (1 - p) * Math.log((1 - p) / (1 - q));
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

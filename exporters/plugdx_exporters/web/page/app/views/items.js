// An item is what is put to people as one question: a column, or the tick boxes of a multiple
// choice. It is { name, question, questions, columns }, where `question` is the first.

import { boolean } from "../runtime/cells.js";

/** Each column's item, in the order of the form. */
export function itemsByColumn(questions) {
  const [items, multiples] = [new Map(), new Map()];
  for (const question of questions) {
    for (const column of question.columns) {
      const name = question.multiple?.name ?? column;
      const fresh = { name, question, questions: [], columns: [] };
      const item = (question.multiple && multiples.get(name)) || fresh;
      if (question.multiple) multiples.set(name, item);
      item.questions.push(question);
      item.columns.push(column);
      items.set(column, item);
    }
  }
  return items;
}

/** The questions of a multiple choice that are answered yes. */
export function ticked(item, answers) {
  return item.questions.filter((question) => boolean(answers.get(question.name)));
}

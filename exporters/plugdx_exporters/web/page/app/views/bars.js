// A bar for each label's probability, likeliest first, with a tick at its threshold.

import { button, element, fill } from "./elements.js";
import { labelWording, percent } from "./wording.js";

const FEW = 8;

export class Bars {
  #model;
  #rows = new Map();
  #list = element("ol", { id: "bars" });
  #more = button({ class: "quiet" }, () => this.#toggle());
  #all = false;
  #shown;

  constructor(model) {
    this.#model = model;
    const key = element("p", { class: "muted key" }, "Suggested once the bar reaches its tick.");
    this.element = element("div", {}, this.#list, key, this.#more);
  }

  /** With `before`, an earlier prediction, each bar also says how far it moved. */
  show(prediction, before) {
    this.#shown = [prediction, before];
    const { probabilities, assigned } = prediction;
    const ranked = [...probabilities.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
    const chief = ranked.filter((label, rank) => rank < FEW || assigned[label]);
    const labels = this.#all ? ranked : chief;
    fill(
      this.#list,
      labels.map((label) => this.#row(label).item),
    );
    this.#list.getBoundingClientRect(); // lays out the old widths, for the bars to move from
    for (const label of labels) {
      const { item, bar, value, change } = this.#row(label);
      const moved = before
        ? Math.round(100 * (probabilities[label] - before.probabilities[label]))
        : 0;
      item.dataset.probability = probabilities[label];
      item.classList.toggle("assigned", prediction.usable && assigned[label]);
      bar.style.width = `${100 * probabilities[label]}%`;
      value.textContent = percent(probabilities[label]);
      change.textContent = moved ? `${moved > 0 ? "▲" : "▼"} ${Math.abs(moved)}` : "";
    }
    this.#more.hidden = chief.length === ranked.length;
    this.#more.textContent = this.#all ? "Show fewer" : `Show all ${ranked.length}`;
  }

  /** Puts an element under a label's bar. */
  annotate(label, detail) {
    this.#row(label).item.append(detail);
  }

  #toggle() {
    this.#all = !this.#all;
    this.show(...this.#shown);
  }

  #row(label) {
    if (!this.#rows.has(label)) {
      const [bar, tick, value, change] = ["bar", "tick", "value", "change"].map((name) =>
        element("span", { class: name }),
      );
      tick.style.left = `${100 * this.#model.thresholds[label]}%`;
      const name = element("bdi", { class: "name" }, labelWording(this.#model, label));
      const item = element(
        "li",
        { "data-label": this.#model.labels[label] },
        element(
          "span",
          { class: "label" },
          name,
          " ",
          element("span", { class: "tag" }, "suggested"),
        ),
        change,
        value,
        element("span", { class: "track", "aria-hidden": "true" }, bar, tick),
      );
      this.#rows.set(label, { item, bar, value, change });
    }
    return this.#rows.get(label);
  }
}

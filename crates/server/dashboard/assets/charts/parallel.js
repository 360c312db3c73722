// Parallel coordinates: a line for each result. Dragging along an axis keeps those that pass there.

import { counted, grouped } from "../format.js";
import { button, card, picker } from "../parts.js";
import { brushOn } from "../plot/brush.js";
import { rampColour } from "../plot/colours.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale, parameterScale } from "../plot/scales.js";
import { BARS, barOf } from "../standing.js";
import { metricsOf, namesOf, own, results, utility, valueOf } from "../study.js";

/** @import { Feed } from "../feed.js" */
/** @import { Brush } from "../plot/brush.js" */
/** @typedef {{ scale: Scale, of(trial: Trial): Value | undefined }} Axis */
/** @typedef {{ trial: Trial, rank: number, bar?: keyof typeof BARS }} Line */

const MOST_LINES = 500;
const BEST_LINES = 50;
const MOST_PARAMETERS = 12;
/** The results that cannot be the best have no rank to colour them by. */
const INKS = {
  illegal: { swatch: "line dotted", colour: "muted", dash: [1.5, 3] },
  infeasible: { swatch: "line faint", colour: "muted" },
  unmeasured: { swatch: "line dashed", colour: "muted", dash: [5, 4] },
};
const SHARES = new Map([
  ["all", 1],
  ["best half", 0.5],
  ["best tenth", 0.1],
]);

/**
 * @param {Feed} feed
 * @param {Trial[]} done
 * @param {Map<string, Brush>} brushes Their axes stay.
 * @returns {Axis[]}
 */
function axesOf({ study, lastModel }, done, brushes) {
  let { parameters } = study;
  if (parameters.length > MOST_PARAMETERS) {
    const importance = own(lastModel?.metrics, study.objectives[0].name)?.importance;
    const weight = (/** @type {Parameter} */ { name }) => own(importance, name) ?? 0;
    const sorted = parameters.toSorted((a, b) => weight(b) - weight(a));
    parameters = sorted.filter(({ name }, rank) => rank < MOST_PARAMETERS || brushes.has(name));
  }
  const inputs = parameters.map((parameter) => {
    const of = (/** @type {Trial} */ trial) => own(trial.parameters, parameter.name);
    return { of, scale: parameterScale(parameter, done.map(of)) };
  });
  const outputs = metricsOf(study)
    .slice(0, 4)
    .map((metric) => {
      const of = (/** @type {Trial} */ trial) => valueOf(trial, metric);
      return { of, scale: linearScale(metric, extent(done.map(of)), { pad: 0 }) };
    });
  return [...inputs, ...outputs];
}

/**
 * Those that cannot be the best, with rank 0, and then the others from the worst. Equal results share a rank.
 * @param {Study} study
 * @param {Objective} objective
 * @param {Trial[]} done
 * @returns {Line[]}
 */
function linesOf(study, objective, done) {
  const lines = done.map((trial) => ({ trial, rank: 0, bar: barOf(study, trial) }));
  const scoreOf = (/** @type {Line} */ { trial }) =>
    utility(objective, valueOf(trial, objective.name));
  const counting = lines.filter(({ bar }) => !bar).sort((a, b) => scoreOf(a) - scoreOf(b));
  const ranks = new Map(
    counting.map((line, index) => [scoreOf(line), (index + 1) / counting.length]),
  );
  for (const line of counting) line.rank = ranks.get(scoreOf(line)) ?? 0;
  return [...lines.filter(({ bar }) => bar), ...counting];
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function parallelChart(feed) {
  const plot = new Plot(320);
  const [which, share] = [picker("Colour", rank), picker("Show", rank)];
  /** By the axis's title. @type {Map<string, Brush>} */
  const brushes = new Map();
  const clear = button("Clear selection", () => (brushes.clear(), draw()), { hidden: true });
  /** @type {Axis[]} */
  let axes = [];
  /** The worst first. @type {Line[]} */
  let ranked = [];
  /** @type {{ scale: Scale, from: number } | undefined} */
  let drag;

  function rank() {
    const names = namesOf(feed.study.objectives);
    const objective = feed.study.objectives[names.indexOf(which.choose(names))];
    const done = results(feed.trials, objective.name);
    const kept = SHARES.get(share.choose([...SHARES.keys()])) ?? 1;
    axes = axesOf(feed, done, brushes);
    for (const title of brushes.keys()) {
      if (!axes.some(({ scale }) => scale.title === title)) brushes.delete(title);
    }
    ranked = linesOf(feed.study, objective, done).filter(
      (line) => kept === 1 || line.rank > 1 - kept,
    );
    draw();
  }

  function draw() {
    clear.hidden = !brushes.size;
    if (!ranked.length) return plot.show("Each result becomes a line across the parameters.");
    const passing = ranked.filter(({ trial }) =>
      axes.every(({ scale, of }) => brushes.get(scale.title)?.holds(of(trial)) ?? true),
    );
    // The very best, and an even sample of the rest.
    const stride = Math.ceil((passing.length - BEST_LINES) / (MOST_LINES - BEST_LINES));
    const lines = passing.filter(
      (_, index) => index >= passing.length - BEST_LINES || index % stride === 0,
    );
    const bars = [...new Set(lines.flatMap(({ bar }) => bar ?? []))];
    const aside = lines.filter(({ trial }) => feed.setAside(trial).length);
    const xOf = (/** @type {number} */ index) => index / (axes.length - 1);
    plot.show({
      label: `Parallel coordinates of ${counted(lines.length, "result")}`,
      margins: { left: 56, right: 48, top: 32, bottom: 10 },
      legend: [
        ["ramp", "worst to best"],
        ...bars.map((bar) => /** @type {[string, string]} */ ([INKS[bar].swatch, BARS[bar]])),
        aside.length > 0 && ["line dashed bad", "set aside by the model"],
        brushes.size > 0 && [
          "area best",
          [...brushes.values()].map(({ text }) => text).join(" · "),
        ],
        lines.length < ranked.length && [
          "none",
          `${grouped(lines.length)} of ${counted(ranked.length, "result")} are drawn`,
        ],
        feed.study.parameters.length > MOST_PARAMETERS && [
          "none",
          `the ${MOST_PARAMETERS} most important parameters`,
        ],
      ],
      draw(pen) {
        const alpha = Math.max(0.3, Math.min(0.8, 6 / Math.sqrt(lines.length)));
        const pathOf = (/** @type {Trial} */ trial) =>
          axes.map(({ scale, of }, index) => [xOf(index), scale.at(of(trial))]);
        pen.clipped(() => {
          for (const line of lines) {
            if (aside.includes(line)) continue;
            const ink = line.bar
              ? { ...INKS[line.bar], alpha: 0.6 * alpha }
              : { colour: rampColour(0.14 + 0.8 * line.rank), alpha };
            pen.line(pathOf(line.trial), ink);
          }
          for (const { trial } of aside) pen.line(pathOf(trial), { colour: "bad", dash: [5, 4] });
        });
        axes.forEach(({ scale }, index) => {
          const [x, room] = [xOf(index), pen.frame.width / (axes.length - 1) - 8];
          pen.line(
            [
              [x, 0],
              [x, 1],
            ],
            { colour: "muted" },
          );
          pen.line(
            (brushes.get(scale.title)?.endsOn(scale) ?? []).map((y) => [
              x,
              Math.max(0, Math.min(1, y)),
            ]),
            { colour: "best", width: 10, alpha: 0.5 },
          );
          pen.text(scale.title, pen.x(x), 10, {
            colour: "text",
            bold: true,
            room: index % (axes.length - 1) ? room : Math.min(room, 96),
          });
          for (const { at, label } of scale.ticks(5)) {
            pen.text(label, pen.x(x) - 5, pen.y(at), {
              colour: "text",
              align: "right",
              halo: true,
              room: index ? room : 50,
            });
          }
        });
      },
    });
  }

  /** @param {PointerEvent} event */
  function locate({ offsetX, offsetY }) {
    const { left = 0, top = 0, width = 1, height = 1 } = plot.pen?.frame ?? {};
    const place = ((offsetX - left) / width) * (axes.length - 1);
    const isNear = (Math.abs(place - Math.round(place)) * width) / (axes.length - 1) < 24;
    return { axis: isNear ? axes[Math.round(place)] : undefined, y: 1 - (offsetY - top) / height };
  }

  plot.canvas.classList.add("brushable");
  plot.canvas.addEventListener("pointerdown", (event) => {
    const { axis, y } = locate(event);
    if (!axis) return;
    drag = { scale: axis.scale, from: y };
    plot.canvas.setPointerCapture(event.pointerId);
    if (brushes.delete(drag.scale.title)) draw();
  });
  plot.canvas.addEventListener("pointermove", (event) => {
    const { y } = locate(event);
    if (!drag || Math.abs(y - drag.from) < 0.01) return;
    const [low, high] = [Math.max(0, Math.min(y, drag.from)), Math.min(1, Math.max(y, drag.from))];
    brushes.set(drag.scale.title, brushOn(drag.scale, low, high));
    draw();
  });
  plot.canvas.addEventListener("lostpointercapture", () => (drag = undefined));

  const options = {
    wide: true,
    note: "Drag along an axis to select.",
    tools: [clear, which.element, share.element],
  };
  return {
    element: card("Parallel coordinates", options, plot.element),
    update: () => feed.withModel(rank),
  };
}

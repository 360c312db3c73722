// Parallel coordinates: a line for each result. Dragging along an axis keeps those that pass there.

import { counted, grouped } from "../format.js";
import { button, card, picker } from "../parts.js";
import { rampColour } from "../plot/colours.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale, parameterScale } from "../plot/scales.js";
import { metricsOf, namesOf, own, results, utility, valueOf } from "../study.js";

/** @import { Feed } from "../feed.js" */
/** @typedef {{ scale: Scale, place(trial: Trial): number }} Axis */

const MOST_LINES = 500;
const BEST_LINES = 50;
const MOST_PARAMETERS = 12;
const SHARES = new Map([
  ["all", 1],
  ["best half", 0.5],
  ["best tenth", 0.1],
]);

/**
 * @param {Feed} feed
 * @param {Trial[]} done
 * @returns {Promise<Axis[]>}
 */
async function axesOf(feed, done) {
  let { parameters } = feed.study;
  if (parameters.length > MOST_PARAMETERS) {
    const importance = own((await feed.model()).metrics, feed.study.objectives[0].name)?.importance;
    const weight = (/** @type {Parameter} */ { name }) => own(importance, name) ?? 0;
    parameters = parameters.toSorted((a, b) => weight(b) - weight(a)).slice(0, MOST_PARAMETERS);
  }
  const inputs = parameters.map((parameter) => {
    const scale = parameterScale(parameter);
    return {
      scale,
      place: (/** @type {Trial} */ trial) => scale.at(own(trial.parameters, parameter.name)),
    };
  });
  const outputs = metricsOf(feed.study)
    .slice(0, 4)
    .map((metric) => {
      const scale = linearScale(metric, extent(done.map((trial) => valueOf(trial, metric))), {
        pad: 0,
      });
      return { scale, place: (/** @type {Trial} */ trial) => scale.at(valueOf(trial, metric)) };
    });
  return [...inputs, ...outputs];
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function parallelChart(feed) {
  const plot = new Plot(320);
  const [which, share] = [picker("Colour", update), picker("Show", update)];
  /** By the axis's title. @type {Map<string, Interval>} */
  const brushes = new Map();
  const clear = button("Clear selection", () => (brushes.clear(), draw()), { hidden: true });
  /** @type {Axis[]} */
  let axes = [];
  /** The worst first. @type {{ trial: Trial, rank: number }[]} */
  let ranked = [];
  /** @type {{ title: string, from: number } | undefined} */
  let drag;

  async function update() {
    const names = namesOf(feed.study.objectives);
    const objective = feed.study.objectives[names.indexOf(which.choose(names))];
    const done = results(feed.trials, objective.name);
    const kept = SHARES.get(share.choose([...SHARES.keys()])) ?? 1;
    axes = await axesOf(feed, done);
    ranked = done
      .map((trial) => ({ trial, score: utility(objective, valueOf(trial, objective.name)) }))
      .sort((a, b) => a.score - b.score)
      .map(({ trial }, index) => ({ trial, rank: (index + 1) / done.length }))
      .filter(({ rank }) => rank > 1 - kept);
    draw();
  }

  function draw() {
    clear.hidden = !brushes.size;
    if (!ranked.length) return plot.show("Each result becomes a line across the parameters.");
    const passing = ranked.filter(({ trial }) =>
      axes.every(({ scale, place }) => {
        const brush = brushes.get(scale.title);
        return !brush || (place(trial) >= brush[0] && place(trial) <= brush[1]);
      }),
    );
    // The very best, and an even sample of the rest.
    const stride = Math.ceil((passing.length - BEST_LINES) / (MOST_LINES - BEST_LINES));
    const lines = passing.filter(
      (_, index) => index >= passing.length - BEST_LINES || index % stride === 0,
    );
    const xOf = (/** @type {number} */ index) => index / (axes.length - 1);
    plot.show({
      label: `Parallel coordinates of ${counted(lines.length, "result")}`,
      margins: { left: 56, right: 48, top: 32, bottom: 10 },
      legend: [
        ["ramp", "worst to best"],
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
        pen.clipped(() => {
          for (const { trial, rank } of lines) {
            pen.line(
              axes.map(({ place }, index) => [xOf(index), place(trial)]),
              { colour: rampColour(0.14 + 0.8 * rank), alpha },
            );
          }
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
            (brushes.get(scale.title) ?? []).map((y) => [x, y]),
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
    drag = { title: axis.scale.title, from: y };
    plot.canvas.setPointerCapture(event.pointerId);
    if (brushes.delete(drag.title)) draw();
  });
  plot.canvas.addEventListener("pointermove", (event) => {
    const { y } = locate(event);
    if (!drag || Math.abs(y - drag.from) < 0.01) return;
    brushes.set(drag.title, [
      Math.max(0, Math.min(y, drag.from)),
      Math.min(1, Math.max(y, drag.from)),
    ]);
    draw();
  });
  plot.canvas.addEventListener("lostpointercapture", () => (drag = undefined));

  const options = {
    wide: true,
    note: "Drag along an axis to select.",
    tools: [clear, which.element, share.element],
  };
  return { element: card("Parallel coordinates", options, plot.element), update };
}

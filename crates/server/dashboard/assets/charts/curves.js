// Learning curves: what the best and the latest trials reported while they ran.

import { list } from "../api.js";
import { counted } from "../format.js";
import { card, picker } from "../parts.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale } from "../plot/scales.js";
import { own } from "../study.js";
import { inTurns } from "../turns.js";
import { asideMarks, trialSpot } from "./spots.js";

/** @import { Feed } from "../feed.js" */
/** @typedef {{ step: number, values: Record<string, number> }[]} Curve */

const LATEST = 30;

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function curvesChart(feed) {
  const plot = new Plot(280);
  const which = picker("Metric", feed.show);
  const element = card(
    "Learning curves",
    { wide: true, note: `The best trial and the latest ${LATEST}.`, tools: which.element },
    plot.element,
  );
  element.hidden = true;
  /** A trial's object is replaced when it changes. @type {WeakMap<Trial, Curve>} */
  const known = new WeakMap();

  /** @param {Trial} trial */
  async function curveOf(trial) {
    /** @type {Curve} */
    const curve =
      known.get(trial) ?? (await list(`${feed.path}/trials/${trial.id}/progress`, "progress"));
    known.set(trial, curve);
    return { trial, curve };
  }

  async function update() {
    const reporting = feed.trials.filter((trial) => trial.progress && !trial.excluded);
    element.hidden = !reporting.length;
    if (element.hidden) return;
    const [{ trials: leaders }] = await Promise.all([feed.best(), feed.model()]);
    const best = new Set(leaders.map(({ id }) => id));
    const shown = [
      ...reporting.slice(-LATEST).filter(({ id }) => !best.has(id)),
      ...reporting.filter(({ id }) => best.has(id)).slice(-LATEST),
    ];
    const curves = await Promise.all(shown.map(curveOf));
    const metric = which.choose([
      ...new Set(shown.flatMap(({ progress }) => Object.keys(progress?.values ?? {}))),
    ]);
    const lines = curves
      .map(({ trial, curve }) => ({
        trial,
        points: curve
          .map(({ step, values }) => [step, own(values, metric) ?? NaN])
          .filter(([, value]) => Number.isFinite(value)),
      }))
      .filter(({ points }) => points.length);
    const ends = (/** @type {number} */ k) =>
      extent(lines.flatMap(({ points }) => extent(points.map((point) => point[k]))));
    const [x, y] = [
      linearScale("step", ends(0), { pad: 0.01, whole: true }),
      linearScale(metric, ends(1)),
    ];
    const placed = lines.map(({ trial, points }) => ({
      trial,
      points: points.map(([step, value]) => [x.at(step), y.at(value)]),
    }));
    const spots = placed.map(({ trial, points }) =>
      trialSpot(feed, trial, points[points.length - 1][0], points[points.length - 1][1]),
    );
    const aside = asideMarks(feed, spots);
    /** @type {Record<string, string>} */
    const colours = { completed: "accent", pending: "good", failed: "bad" };
    plot.show({
      label: `${metric} by step for ${counted(lines.length, "trial")}`,
      x,
      y,
      spots,
      legend: [
        ["line best", feed.study.objectives.length > 1 ? "Pareto set" : "best"],
        ["line", "completed"],
        ["line good", "running"],
        ["line faint", "stopped or lost"],
        ["line bad", "failed"],
        aside.entry,
      ],
      draw(pen) {
        placed.forEach(({ trial, points }, index) => {
          const ink = best.has(trial.id)
            ? { colour: "best" }
            : { colour: colours[trial.state] ?? "muted", alpha: 0.6 };
          pen.line(points, { ...ink, width: best.has(trial.id) ? 2.5 : 1.2 });
          pen.dots([spots[index]], 2.5, ink);
        });
        aside.draw(pen);
      },
    });
  }

  return { element, update: inTurns(update) };
}

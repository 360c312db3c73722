// Each result against its trial, and the best so far.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { card, picker } from "../parts.js";
import { dotRadius } from "../plot/pen.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale } from "../plot/scales.js";
import { namesOf, results, utility, valueOf } from "../study.js";
import { asideMarks, barMarks, trialSpot } from "./spots.js";

/** @import { Feed } from "../feed.js" */

/**
 * The values, without those so much worse than the rest that they would flatten the plot.
 * @param {Objective} objective
 * @param {number[]} values
 */
function withoutTail(objective, values) {
  const utilities = Float64Array.from(values, (value) => utility(objective, value)).sort();
  const [quartile, best] = [utilities[values.length >> 2], utilities[values.length - 1]];
  const isFlattened = quartile < best && best - utilities[0] > 10 * (best - quartile);
  const fence = isFlattened ? quartile - 3 * (best - quartile) : -Infinity;
  return values.filter((value) => utility(objective, value) >= fence);
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function progressChart(feed) {
  const plot = new Plot(300);
  const which = picker("Objective", draw);
  const whole = h("input", { type: "checkbox", change: draw });
  const wholeLabel = h("label", { class: "check", hidden: true }, whole, "Whole range");

  function draw() {
    const { study, trials } = feed;
    const names = namesOf(study.objectives);
    const objective = study.objectives[names.indexOf(which.choose(names))];
    const done = results(trials, objective.name);
    if (!done.length) return plot.show("Results appear here as they come in.");
    const values = done.map((trial) => valueOf(trial, objective.name));
    const near = withoutTail(objective, values);
    wholeLabel.hidden = near.length === values.length;
    const x = linearScale(
      "trial",
      [trials[0].id, Math.max(trials[0].id + 4, trials[trials.length - 1].id)],
      {
        pad: 0.02,
        whole: true,
      },
    );
    const y = linearScale(
      objective.name,
      extent([...(whole.checked ? values : near), objective.target ?? NaN]),
      { pad: 0.07 },
    );
    const spots = done.map((trial, index) =>
      trialSpot(feed, trial, x.at(trial.id), Math.max(0, Math.min(1, y.at(values[index])))),
    );
    const isInside = (/** @type {Spot} */ spot) => spot.y > 0 && spot.y < 1;
    const [barred, aside] = [barMarks(feed, spots, []), asideMarks(feed, spots)];
    const beyond = spots.filter((spot) => !isInside(spot));
    const failed = trials
      .filter(({ state, excluded }) => state === "failed" && !excluded)
      .map((trial) => trialSpot(feed, trial, x.at(trial.id), 0));
    let best = -Infinity;
    const records = barred.counting.filter(({ trial }) => {
      const score = utility(objective, valueOf(trial, objective.name));
      const isRecord = score > best;
      best = Math.max(best, score);
      return isRecord;
    });
    const steps = records.flatMap((spot, index) => [
      [spot.x, spot.y],
      [records[index + 1]?.x ?? spots[spots.length - 1].x, spot.y],
    ]);
    const radius = dotRadius(spots.length);
    plot.show({
      label: `${objective.name} of ${counted(done.length, "result")}, with the best so far`,
      x,
      y,
      spots: [...spots, ...failed].sort((a, b) => a.x - b.x),
      legend: [
        ["dot", "result"],
        ["line best", "best so far"],
        objective.goal === "match" && ["line dashed", "target"],
        ...barred.entries,
        aside.entry,
        failed.length > 0 && ["dot bad", "failed"],
        beyond.length > 0 && ["dot faint", "off the scale"],
      ],
      draw(pen) {
        pen.line(
          [0, 1].map((end) => [end, y.at(objective.target)]),
          { colour: "muted", dash: [5, 4] },
        );
        barred.draw(pen, radius);
        pen.dots(beyond, radius, { colour: "muted", alpha: 0.5 });
        pen.dots(barred.counting.filter(isInside), radius, { colour: "accent", alpha: 0.55 });
        pen.dots(failed, radius, { colour: "bad", alpha: 0.85 });
        pen.line(steps, { colour: "best", width: 2.2 });
        pen.dots(records, 4, { colour: "best" });
        aside.draw(pen);
      },
    });
  }

  return {
    element: card("Best so far", { tools: [wholeLabel, which.element] }, plot.element),
    update: () => feed.withModel(draw),
  };
}

// Two objectives against each other, with the Pareto set.

import { counted } from "../format.js";
import { card, picker } from "../parts.js";
import { dotRadius } from "../plot/pen.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale } from "../plot/scales.js";
import { namesOf, results, valueOf } from "../study.js";
import { asideMarks, barMarks, trialSpot } from "./spots.js";

/** @import { Feed } from "../feed.js" */

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function paretoChart(feed) {
  const plot = new Plot(300);
  const pickers = [picker("x", draw), picker("y", draw)];
  /** The Pareto set's tickets, and the trials among which it was found. */
  let [front, trials] = [new Set([""]), feed.trials.slice(0, 0)];
  const element = card(
    "Pareto front",
    { tools: pickers.map((each) => each.element) },
    plot.element,
  );

  async function update() {
    const asked = feed.trials;
    [front, trials] = [new Set((await feed.best()).trials.map(({ ticket }) => ticket)), asked];
    await feed.withModel(draw);
  }

  function draw() {
    const { study } = feed;
    const names = namesOf(study.objectives);
    const [across, up] = pickers.map(
      (each, index) => study.objectives[names.indexOf(each.choose(names, names[index]))],
    );
    const done = results(trials, across.name, up.name);
    if (!done.length) return plot.show("The trade-off appears here as results come in.");
    const [x, y] = [across, up].map(({ name, goal }) =>
      linearScale(`${name} (${goal})`, extent(done.map((trial) => valueOf(trial, name)))),
    );
    const spots = done
      .map((trial) =>
        trialSpot(feed, trial, x.at(valueOf(trial, across.name)), y.at(valueOf(trial, up.name))),
      )
      .sort((a, b) => a.x - b.x);
    const leaders = spots.filter(({ trial }) => front.has(trial.ticket));
    const [barred, aside] = [barMarks(feed, spots, names), asideMarks(feed, spots)];
    // The staircase is the edge of what the front dominates. It is one only in two plain objectives.
    const hasStairs =
      names.length === 2 && across !== up && across.goal !== "match" && up.goal !== "match";
    const stairs = leaders.flatMap((spot, index) => {
      const next = leaders[index + 1] ?? spot;
      return [[spot.x, spot.y], across.goal === "minimize" ? [next.x, spot.y] : [spot.x, next.y]];
    });
    const radius = dotRadius(spots.length);
    plot.show({
      label: `${up.name} against ${across.name}, with ${counted(leaders.length, "trial")} on the Pareto front`,
      x,
      y,
      spots,
      legend: [
        ["dot best", "Pareto set"],
        ["dot", "dominated"],
        ...barred.entries,
        aside.entry,
        (across.threshold ?? up.threshold) !== undefined && ["line dashed", "threshold"],
      ],
      draw(pen) {
        pen.clipped(() => {
          pen.line(
            [0, 1].map((end) => [x.at(across.threshold), end]),
            { colour: "muted", dash: [5, 4] },
          );
          pen.line(
            [0, 1].map((end) => [end, y.at(up.threshold)]),
            { colour: "muted", dash: [5, 4] },
          );
        });
        barred.draw(pen, radius);
        pen.dots(barred.counting, radius, { colour: "accent", alpha: 0.45 });
        if (hasStairs) pen.line(stairs, { colour: "best", width: 1.5, alpha: 0.7 });
        pen.dots(leaders, dotRadius(leaders.length) + 0.7, { colour: "best" });
        aside.draw(pen);
      },
    });
  }

  return { element, update };
}

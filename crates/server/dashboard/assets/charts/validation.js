// Predicted against measured: each result as all the others predict it.

import { fill, h } from "../dom.js";
import { counted, percent, rounded } from "../format.js";
import { card } from "../parts.js";
import { dotRadius } from "../plot/pen.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale } from "../plot/scales.js";
import { asideMarks, titleOf, trialSpot } from "./spots.js";

/** @import { Feed } from "../feed.js" */
/** @import { Focus } from "../views/model.js" */

/** @param {Feed} feed */
export function validationChart(feed) {
  const plot = new Plot(326);
  const note = h("span");

  /** @param {Focus} focus */
  function show({ metric, model }) {
    const { points, r2, rmse, coverage } = model.leave_one_out;
    fill(
      note,
      `Leave-one-out R² ${r2.toFixed(2)} · error ${rounded(rmse, 3)} · ${percent(coverage)} inside their interval`,
      model.set_aside.length > 0
        ? ` · contradicted by the rest and set aside: trial ${model.set_aside.join(", ")}`
        : "",
    );
    const ends = extent(points.flatMap(({ measured, mean }) => [measured, mean]));
    const [x, y] = ["measured", "predicted"].map((kind) =>
      linearScale(`${kind} ${metric}`, ends, { pad: 0.07 }),
    );
    const spots = points
      .flatMap((point) => {
        const trial = feed.trial(point.trial);
        return trial ? [{ ...point, trial }] : [];
      })
      .map(({ trial, measured, mean, interval }) => ({
        ...trialSpot(feed, trial, x.at(measured), y.at(mean)),
        interval,
        isMissed: measured < interval[0] || measured > interval[1],
        /** @type {Spot["describe"]} */
        describe: () => ({
          title: titleOf(feed, trial),
          rows: [
            ["measured", rounded(measured)],
            ["predicted", rounded(mean)],
            ["interval", interval.map((end) => rounded(end)).join(" to ")],
          ],
        }),
      }))
      .sort((a, b) => a.x - b.x);
    const aside = asideMarks(feed, spots);
    plot.show({
      label: `Predicted against measured ${metric} for ${counted(points.length, "result")}`,
      x,
      y,
      spots,
      legend: [
        ["dot", "inside its 95 % interval"],
        ["dot bad", "outside"],
        aside.entry,
        ["line dashed", "a perfect prediction"],
      ],
      draw(pen) {
        pen.line(
          [
            [0, 0],
            [1, 1],
          ],
          { colour: "muted", dash: [5, 4] },
        );
        for (const isMissed of [false, true]) {
          const [some, colour] = [
            spots.filter((spot) => spot.isMissed === isMissed),
            isMissed ? "bad" : "accent",
          ];
          const bars = some.flatMap((spot) =>
            [...spot.interval, NaN].map((end) => [spot.x, y.at(end)]),
          );
          pen.clipped(() => pen.line(bars, { colour, alpha: 0.3 }));
          pen.dots(some, dotRadius(2 * spots.length), { colour, alpha: 0.75 });
        }
        aside.draw(pen);
      },
    });
  }

  return { element: card("Predicted against measured", { note }, plot.element), show };
}

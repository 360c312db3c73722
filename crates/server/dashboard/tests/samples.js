// Studies with made-up results, for the tests, the screenshots and the benchmark.

/** Repeatable draws between 0 and 1. */
export function draws(seed) {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

async function run(server, definition, { rounds, count }, measure) {
  const path = `/studies/${definition.name}`;
  await server.call("POST", "/studies", { seed: 1, ...definition });
  for (let round = 0; round < rounds; round++) {
    const { trials } = await server.call("POST", `${path}/suggest`, { count });
    const observations = [];
    for (const { id, parameters } of trials)
      observations.push({ trial: id, ...(await measure(parameters, id)) });
    await server.call("POST", `${path}/observe`, { observations });
  }
}

const REACTION = {
  parameters: [
    { name: "temperature", type: "float", min: 30, max: 130, step: 0.5 },
    { name: "time (min)", type: "float", min: 2, max: 240, scale: "log" },
    { name: "catalyst (mol %)", type: "float", min: 0.5, max: 5, step: 0.1 },
    { name: "base (eq)", type: "float", min: 1, max: 4, step: 0.05 },
    { name: "solvent", type: "categorical", values: ["THF", "DMF", "toluene", "dioxane"] },
  ],
  objectives: [{ name: "yield", goal: "maximize" }],
  outcome_constraints: ["impurity <= 6"],
};

function react(settings, draw) {
  const [heat, time] = [
    (settings.temperature - 98) / 38,
    Math.log(settings["time (min)"] / 55) / 2.2,
  ];
  const dose =
    ((settings["catalyst (mol %)"] - 3.6) / 3.4) ** 2 + ((settings["base (eq)"] - 2.9) / 3.2) ** 2;
  const solvent = { THF: 0.72, DMF: 0.85, toluene: 0.6, dioxane: 1 }[settings.solvent];
  const amount =
    2 +
    92 * solvent * Math.exp(-(heat ** 2) - time ** 2 - 0.9 * heat * time - dose) +
    3 * (draw() - 0.5);
  const impurity = 1 + 3.6 * Math.exp(1.1 * heat + 0.6 * time) + 0.3 * draw();
  return { values: { yield: Number(amount.toFixed(1)), impurity: Number(impurity.toFixed(2)) } };
}

/** One objective under an outcome constraint, with a few failures and pending trials. */
export async function reaction(server, name = "suzuki-coupling") {
  const draw = draws(7);
  const measure = (settings) =>
    settings.temperature > 124 ? { state: "failed", reason: "boiled dry" } : react(settings, draw);
  await run(
    server,
    { name, ...REACTION, budget: 80, metadata: { owner: "process chemistry" } },
    { rounds: 14, count: 3 },
    measure,
  );
  await server.call("POST", `/studies/${name}/suggest`, { count: 3, worker: "hood 2" });
}

/** The same reaction with many results at random settings. */
export async function large(server, name, count) {
  const draw = draws(3);
  await server.call("POST", "/studies", { name, seed: 1, ...REACTION });
  const observations = randomSettings(count).map((parameters) => ({
    parameters,
    ...react(parameters, draw),
  }));
  await server.call("POST", `/studies/${name}/observe`, { observations });
}

export function randomSettings(count) {
  const draw = draws(count);
  const valueOf = ({ min, max, step = 0.01, values }) =>
    values?.[Math.floor(draw() * values.length)] ??
    Number((min + step * Math.round((draw() * (max - min)) / step)).toFixed(2));
  return Array.from({ length: count }, () =>
    Object.fromEntries(REACTION.parameters.map((each) => [each.name, valueOf(each)])),
  );
}

/** Two objectives, a rule and a conditional parameter. */
export async function alloy(server, name = "alloy-7") {
  const definition = {
    name,
    parameters: [
      { name: "Ni", type: "float", min: 5, max: 60, step: 0.5 },
      { name: "Cr", type: "float", min: 5, max: 35, step: 0.5, allow_zero: true },
      { name: "passes", type: "int", min: 1, max: 8 },
      { name: "furnace", type: "ordinal", values: [800, 950, 1200] },
      { name: "quench", type: "categorical", values: ["water", "oil", "air"] },
      { name: "bath", type: "float", min: 20, max: 80, when: { quench: ["water", "oil"] } },
    ],
    constraints: ["Ni + Cr <= 70"],
    objectives: [
      { name: "hardness", goal: "maximize" },
      { name: "cost", goal: "minimize" },
    ],
  };
  await run(
    server,
    definition,
    { rounds: 12, count: 4 },
    ({ Ni, Cr, passes, furnace, bath = 90 }) => ({
      values: {
        hardness:
          150 + 60 * Math.log(Ni) + 5 * Cr - 0.1 * Cr ** 2 + 20 * Math.sqrt(passes) - bath / 2,
        cost: 0.3 * Ni + 0.2 * Cr + (passes * furnace) / 900,
      },
    }),
  );
}

/** Training runs that report their progress. */
export async function training(server, name = "resnet-tuning") {
  const definition = {
    name,
    parameters: [
      { name: "lr", type: "float", min: 1e-5, max: 1, scale: "log" },
      { name: "dropout", type: "float", min: 0, max: 0.8 },
    ],
    objectives: [{ name: "loss", goal: "minimize" }],
  };
  await run(server, definition, { rounds: 8, count: 2 }, async ({ lr, dropout }, id) => {
    const floor = 0.2 + 0.15 * (Math.log10(lr) + 2.8) ** 2 + (dropout - 0.25) ** 2;
    const lossAt = (step) => floor + (2.3 - floor) * Math.exp(-step / (2 - Math.log10(lr) / 2));
    const steps = floor > 0.5 ? 5 : 12;
    for (let step = 1; step <= steps; step++)
      await server.call("POST", `/studies/${name}/trials/${id}/progress`, {
        step,
        value: lossAt(step),
      });
    return steps < 12 ? { state: "stopped" } : { value: lossAt(steps) };
  });
}

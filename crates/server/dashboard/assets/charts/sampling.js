// The points at which a plot asks the model.

import { grouped } from "../format.js";
import { inLine, namesOf, own, settingPairs } from "../study.js";

/** What a plot says of the points that may not be run. */
export const BARRED = "breaks a rule, bound or step";

/**
 * Legal values of a parameter, evenly spread on its scale: all of a list.
 * @param {Parameter} parameter
 * @param {number} count
 * @returns {Value[]}
 */
export function axisOf(
  { type, values, min = 0, max = 1, step = type === "int" ? 1 : 0, scale, allow_zero },
  count,
) {
  if (values)
    return type === "ordinal" && values.every((value) => typeof value === "number")
      ? values.toSorted((a, b) => a - b)
      : values;
  const lastStep = Math.floor((max - min) / step + 1e-9);
  const spread = Array.from({ length: count }, (_, index) => {
    const share = index / (count - 1);
    const value = scale === "log" ? min * (max / min) ** share : min + share * (max - min);
    const snapped = step
      ? min + step * Math.min(lastStep, Math.round((value - min) / step))
      : value;
    return Math.min(max, Math.max(min, Number(snapped.toPrecision(14))));
  });
  return [...new Set(allow_zero && min > 0 ? [0, ...spread] : spread)];
}

/**
 * These settings with each parameter whose `when` holds, at its middle if it had no value, and no others.
 * @param {Study} study
 * @param {Settings} settings
 * @returns {Settings}
 */
export function settle(study, settings) {
  const byName = new Map(study.parameters.map((parameter) => [parameter.name, parameter]));
  /** @type {Map<string, Value | undefined>} */
  const settled = new Map();
  /** @type {(name: string) => Value | undefined} */
  const value = (name) => {
    const parameter = byName.get(name);
    if (parameter && !settled.has(name)) {
      const isActive = Object.entries(parameter.when ?? {}).every(([parent, wanted]) =>
        [wanted].flat().some((one) => one === value(parent)),
      );
      const given = own(settings, name);
      const isRetired =
        typeof given !== "number" && !parameter.values?.some((listed) => listed === given);
      const middle = isRetired ? axisOf(parameter, 3) : [];
      settled.set(name, isActive ? (middle[middle.length >> 1] ?? given) : undefined);
    }
    return settled.get(name);
  };
  return Object.fromEntries(
    namesOf(study.parameters)
      .map((name) => [name, value(name)])
      .filter(([, each]) => each !== undefined),
  );
}

/**
 * A list parameter cut down to `most` values, with a legend's entry that says so.
 * @param {Parameter} parameter
 * @param {number} most
 * @param {Trial} trial Its value stays.
 * @returns {{ parameter: Parameter, entry: [string, string] | false }}
 */
export function thinned(parameter, most, trial) {
  const { name, values: all } = parameter;
  if (!all || all.length <= most) return { parameter, entry: false };
  const stride = Math.ceil(all.length / most);
  const values = all.filter(
    (value, index) => index % stride === 0 || value === own(trial.parameters, name),
  );
  const text = `${name}: ${values.length} of ${grouped(all.length)} values are drawn`;
  return { parameter: { ...parameter, values }, entry: ["none", text] };
}

/**
 * The settings around which these parameters vary: the trial's, changed so that their `when` holds.
 * Otherwise they would seem to have no effect. A legend's entry names what differs from the trial.
 * @param {Study} study
 * @param {Trial} trial
 * @param {Parameter[]} varied
 * @returns {{ settings: Settings, entry: [string, string] | false }}
 */
export function anchor(study, trial, varied) {
  const wanted = new Map(Object.entries(trial.parameters));
  /** @param {Parameter} [parameter] */
  function activate(parameter) {
    for (const [parent, allowed] of Object.entries(parameter?.when ?? {})) {
      const values = [allowed].flat();
      if (!values.some((value) => value === wanted.get(parent))) wanted.set(parent, values[0]);
      activate(study.parameters.find(({ name }) => name === parent));
    }
  }
  varied.forEach(activate);
  const settings = settle(study, Object.fromEntries(wanted));
  const changed = settingPairs(study, settings).filter(
    ([name]) => !namesOf(varied).includes(name) && settings[name] !== own(trial.parameters, name),
  );
  return { settings, entry: changed.length > 0 && ["none", `with ${inLine(changed)}`] };
}

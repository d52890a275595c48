// Numbers and times, as people read them.

import { element } from "./dom.js";

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${Math.round(bytes)} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {number} microseconds */
export const duration = (microseconds) =>
  microseconds < 1e6 ? `${(microseconds / 1e3).toFixed(1)} ms` : `${(microseconds / 1e6).toFixed(1)} s`;

/** @param {Date} date */
export const day = (date) => date.toLocaleDateString(undefined, { day: "numeric", month: "short" });

/** @param {number} milliseconds since 1970 */
export function time(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = isToday ? date.toLocaleTimeString() : `${day(date)}, ${date.toLocaleTimeString(undefined, { timeStyle: "short" })}`;
  return element("time", { datetime: date.toISOString(), title: date.toLocaleString() }, text);
}

// Figures, names and times as the page words them.
"use strict";

const MAX_NAMES = 12;

const number = (value) => value.toLocaleString("en-US");
const percent = (share, digits = 0) => `${Number((100 * share).toFixed(digits)).toFixed(digits)}%`;  // Never -0%.
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const listed = (names, separator = ", ") =>
  names.slice(0, MAX_NAMES).join(separator) + (names.length > MAX_NAMES ? ` and ${number(names.length - MAX_NAMES)} more` : "");
const shortened = (text, length) => ([...text].length > length ? [...text].slice(0, length - 1).join("") + "…" : text);
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
// Of an update or an alert.
const when = ({ time, sequence }) => `event ${number(sequence)}${time ? `, ${moment(time)}` : ""}`;

function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 10) return "just now";
  const units = [["day", 86_400], ["hour", 3_600], ["minute", 60], ["second", 1]];
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size);
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(seconds / size), unit);
}

const GLOSSARY = {
  Reduct: "The few columns that explain the label about as well as all of them, with none to spare.",
  Skill: "The share of the label's loss that the reduct removes, on held-out rows. 0% is no better than a guess.",
  Importance: "A feature's share of the reduct's worth. It is measured at each update.",
  "Stand-ins": "Columns outside the reduct that could replace a feature in it.",
  Firm: "A feature that clearly helps, and that no other column could replace.",
  Core: "The features that every reduct of this table holds.",
  Skipped: "Events that named an unknown row, and so changed nothing.",
  Rejection: "An event that was refused, such as one with a bad value. It changed nothing.",
  Update: "What a dataset publishes when its reduct changes. A report is an update that was asked for.",
  Alert: "Something that needs attention, whether or not the reduct changed. It is raised once, and later cleared.",
};

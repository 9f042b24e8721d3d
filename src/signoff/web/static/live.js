// Every page works without scripts. They add live updates, comments on lines, keys and the theme.
import "./buttons.js";
import { drawComments } from "./comments.js";
import { restoreNotes } from "./notes.js";
import { refresh, schedule } from "./refresh.js";

const main = document.querySelector("main");
const html = document.documentElement;

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) return;
  const rows = [...main.querySelectorAll(".row, .item")].filter((row) => row.querySelector("a, button"));
  const at = rows.indexOf(event.target.closest(".row, .item"));
  const row = rows[{ j: at + 1, k: at - 1 }[event.key]];
  const target = event.key === "/" ? main.querySelector("[type=search]") : row?.querySelector("a, button");
  if (target) event.preventDefault(), target.focus();
  document.querySelectorAll(".top nav a")[event.key - 1]?.click();
});

html.dataset.theme = localStorage.theme ?? "";
document.getElementById("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  html.dataset.theme = localStorage.theme = (html.dataset.theme || system) === "dark" ? "light" : "dark";
};
document.addEventListener("visibilitychange", () => main.dataset.refresh > 0 && refresh());
// Back may bring a page out of the browser's memory, with the next search still in its controls.
addEventListener("pageshow", (event) => event.persisted && document.getElementById("filters")?.reset());
restoreNotes();
drawComments();
schedule();

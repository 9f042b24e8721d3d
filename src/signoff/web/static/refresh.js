// Keeping the page up to date, without moving or removing what a person is using.
import { drawComments } from "./comments.js";
import { morph } from "./morph.js";
import { notify, parse, setOffline } from "./notices.js";

const main = document.querySelector("main");
let timer;
let latest = 0;

export function schedule() {
  clearTimeout(timer);
  if (main.dataset.refresh > 0) timer = setTimeout(refresh, main.dataset.refresh * 1000);
}

// `pressed` is a form whose button was just pressed, so it may go although the pointer is on it.
export async function refresh(pressed) {
  if (document.hidden && !pressed) return schedule();
  clearTimeout(timer);
  const turn = ++latest;
  const url = new URL(location.href);
  url.searchParams.set("notice", pressed ? "" : "late"); // such as the end of a merge
  if (logBeingRead()) url.searchParams.set("since", logBeingRead().dataset.end);
  const reply = await fetch(url).catch(() => null);
  const text = reply?.ok && (await reply.text().catch(() => null));
  if (turn !== latest) return; // a newer request is under way
  setOffline(!text, reply?.status);
  if (text) update(parse(text), pressed);
  schedule();
}

function update(page, pressed) {
  const pointed = pointedAt(pressed);
  const top = pointed?.getBoundingClientRect().top;
  const typedIn = [...main.querySelectorAll(".act textarea[name]")].filter((box) => box.value.trim());
  const late = page.querySelector("#notice:not([hidden])");
  if (late) notify(late.firstElementChild.childNodes, late.matches(".warn"));
  document.title = page.title;
  extendLog(page);
  morph(main, page.querySelector("main"), pointed ? [pointed, ...typedIn] : typedIn);
  drawComments();
  if (pointed) putBack(pointed, top);
}

// The control that the pointer rests on. On a touch screen, :hover only marks the last tap.
function pointedAt(pressed) {
  const control = main.querySelector(".act button:hover, .act textarea:hover");
  return matchMedia("(hover: none)").matches || pressed?.contains(control) ? null : control;
}

// Scroll the element back to where it was, and make room if the page cannot scroll that far.
// The next update takes that room away again.
function putBack(element, top) {
  const moved = () => element.getBoundingClientRect().top - top;
  if (Math.abs(moved()) < 1) return;
  main.style.minHeight = `${scrollY + innerHeight + moved()}px`;
  scrollBy(0, moved());
  if (moved() <= -1) main.style.marginTop = `${-moved()}px`;
}

// The log, if a person has scrolled back in it or has selected some of it.
function logBeingRead() {
  const log = main.querySelector(".log pre");
  if (!log || log.dataset.end === "0") return null;
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(log, true);
  return isSelected || Math.abs(log.parentNode.scrollTop) > 1 ? log : null;
}

// A log that is being read only grows at its end, and stays where it is.
function extendLog(page) {
  const fresh = page.querySelector(".log pre");
  const log = fresh?.dataset.since ? main.querySelector(".log pre") : logBeingRead();
  if (!log || !fresh) return;
  if (fresh.dataset.since === log.dataset.end) {
    const top = log.getBoundingClientRect().top;
    log.append(...fresh.childNodes);
    log.dataset.end = fresh.dataset.end;
    log.parentNode.scrollTop += log.getBoundingClientRect().top - top;
  }
  fresh.replaceWith(log.cloneNode(true));
}

// Comments on lines of a diff. They are kept in the tab, across pages, until the work is sent back.
const main = document.querySelector("main");

const formOfJob = () => main.querySelector(".act[data-comments]:not(.gone)");
const storageKey = (form) => `comments ${form.dataset.comments}`;
const load = (form) => JSON.parse(sessionStorage.getItem(storageKey(form)) ?? "[]");
const save = (form, comments) => sessionStorage.setItem(storageKey(form), JSON.stringify(comments));
const isAt = (a, b) => a.path === b.path && a.line === b.line && a.side === b.side;
const placeOf = (row) => ({ path: row.dataset.path, line: +row.dataset.line, side: row.dataset.side });
const ROW = ":is(#verdict, #notes, #diff) tr[data-line]"; // not those of an earlier round
const rows = () => [...main.querySelectorAll(ROW)];
const boxes = new Map(); // each box that has been drawn, with its comment

export function commentsFor(form) {
  return form.dataset.comments ? load(form).filter((comment) => comment.text.trim()) : [];
}

export function forgetComments(form) {
  if (!form.dataset.comments) return;
  save(form, []);
  boxes.forEach((_, box) => box.remove());
}

// Give each comment a box: under its line or, if this page lacks that line, above the buttons.
export function drawComments() {
  const form = formOfJob();
  main.classList.toggle("commenting", Boolean(form));
  if (!form) return;
  moveOutdatedToNote(form);
  for (const comment of load(form)) {
    if (boxAt(comment)) continue;
    const row = rows().findLast((each) => isAt(placeOf(each), comment));
    if (row) row.after(newBox(form, comment, row));
    else form.prepend(newBox(form, comment));
  }
  const count = commentsFor(form).length;
  const told = `${count} ${count > 1 ? "comments on lines" : "comment on a line"} will go to the agent.`;
  form.dataset.hint = count ? told : rows().length ? "To comment on a line, press its number." : "";
}

// After another round, the same number may be another line. So the comment goes into the note.
function moveOutdatedToNote(form) {
  const isCurrent = (comment) => comment.round === form.elements.seen.value;
  if (load(form).every(isCurrent)) return;
  const outdated = commentsFor(form).filter((comment) => !isCurrent(comment));
  const worded = outdated.map((each) => `On ${each.path}:${each.line} of round ${each.round}: ${each.text}`);
  const note = form.elements.text;
  note.value = [note.value, ...worded].filter(Boolean).join("\n");
  note.dispatchEvent(new Event("input", { bubbles: true }));
  save(form, load(form).filter(isCurrent));
  for (const [box, comment] of boxes) if (!isCurrent(comment)) box.remove();
}

function boxAt(place) {
  return [...boxes].find(([box, each]) => box.isConnected && isAt(each, place))?.[0];
}

function newBox(form, comment, row) {
  const whole = document.getElementById("comment").content.firstElementChild.cloneNode(true);
  const box = row ? whole : whole.querySelector(".comment");
  const text = box.querySelector("textarea");
  const place = `${comment.path}:${comment.line}${comment.side === "old" ? " on the base" : ""}`;
  const others = () => load(form).filter((each) => !isAt(each, comment));
  if (row) whole.cells[0].colSpan = row.cells.length;
  else box.querySelector(".send").remove();
  box.dataset.local = "";
  box.querySelector("code").textContent = place;
  text.ariaLabel = `Comment on ${place}`;
  text.value = comment.text;
  text.oninput = () => {
    save(form, [...others(), { ...comment, text: text.value }]);
    drawComments();
  };
  box.querySelector(".delete").onclick = () => {
    save(form, others());
    box.remove();
    drawComments();
  };
  box.querySelector(".send")?.addEventListener("click", ({ target }) => {
    formOfJob()?.querySelector(`button[value="${target.value}"]`).click();
  });
  boxes.set(box, comment);
  return box;
}

main.addEventListener("click", (event) => {
  const row = event.target.closest(`${ROW} > td:not(:last-child)`)?.parentNode;
  const form = formOfJob();
  if (!row || !form) return;
  const comment = { ...placeOf(row), round: form.elements.seen.value, text: "" };
  if (!boxAt(comment)) {
    save(form, [...load(form), comment]);
    row.after(newBox(form, comment, row));
  }
  const text = boxAt(comment).querySelector("textarea");
  text.focus();
  text.parentNode.scrollIntoView({ block: "nearest" }); // from under the buttons
});

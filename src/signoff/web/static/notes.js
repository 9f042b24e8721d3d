// A half-written note is kept in the tab, so that it survives a reload and a look at another page.
const boxes = () => document.querySelectorAll(".act textarea[name]");
const keyOf = (box) => `note ${box.form.elements.id.value}`;

export function restoreNotes() {
  boxes().forEach((box) => (box.value ||= sessionStorage.getItem(keyOf(box)) ?? ""));
}

addEventListener("input", ({ target }) => {
  if (target.matches(".act textarea[name]")) sessionStorage.setItem(keyOf(target), target.value);
});

addEventListener("reset", ({ target }) => {
  target.querySelectorAll("textarea[name]").forEach((box) => sessionStorage.removeItem(keyOf(box)));
});

// A button's form is sent without leaving the page, so that what is typed elsewhere stays.
import { commentsFor, forgetComments } from "./comments.js";
import { notify, parse } from "./notices.js";
import { refresh } from "./refresh.js";

const NO_ANSWER =
  "The dashboard did not answer. What you typed is still here, and it is safe to press again.";
const sending = new WeakSet();

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  body.set("comments", JSON.stringify(commentsFor(form)));
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body }).catch(() => null);
  const text = await reply?.text().catch(() => null);
  if (!text) return notify([NO_ANSWER], true);
  const hasWorked = reply.redirected;
  if (hasWorked) {
    form.reset();
    forgetComments(form);
  }
  const isPage = reply.headers.get("content-type").includes("html");
  const said = isPage && parse(text).querySelector(hasWorked ? "#notice p" : "#fault");
  await refresh(form); // first, so that the page agrees with the notice
  notify(said ? said.childNodes : [text], !hasWorked);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".act")) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.ariaBusy = true;
  await send(form, event.submitter).finally(() => sending.delete(form));
  form.ariaBusy = null;
});

// By the second half of a double click, another row's button may be in that place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".act button")) event.preventDefault();
});

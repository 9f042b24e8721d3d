// The notices at the foot of the window. They float, so that they move nothing.
const notice = document.getElementById("notice");
const SHOWN_MS = 15_000;
let timer;

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// A fault stays until it is closed, or until the next notice.
export function notify(content, isFault) {
  notice.classList.toggle("warn", isFault);
  notice.firstElementChild.replaceChildren(...content);
  notice.hidden = false;
  clearTimeout(timer);
  if (!isFault) timer = setTimeout(() => (notice.hidden = true), SHOWN_MS);
}

export function setOffline(isOffline, status) {
  document.getElementById("offline").hidden = !isOffline || status === 403;
  document.getElementById("renewed").hidden = status !== 403;
}

notice.querySelector("button").onclick = () => (notice.hidden = true);

// Keeps an open debate's page current. The server renders; this only puts the parts in place.
import { attempt, call, complain, onSubmit, post } from "./calls.js";

const form = document.getElementById("steer");
const told = document.getElementById("told");
const events = new EventSource(`${location.pathname}/patches`);

function put({ html, parent }) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const element = template.content.firstElementChild;
  const old = document.getElementById(element.id);
  if (old?.matches(".stage")) return; // After a reconnection, everything comes again.
  if (old) {
    const hadFocus = old === document.activeElement;
    old.replaceWith(element);
    if (hadFocus) element.focus();
    return;
  }
  const home = document.getElementById(parent) ?? document.getElementById("transcript");
  const later = [...home.children].find((other) => +other.dataset.number > +element.dataset.number);
  home.insertBefore(element, later ?? null);
}

// Someone who is at the end of the page stays there. Someone who has scrolled up is left alone.
function following(change) {
  const page = document.documentElement;
  const atTheEnd = page.scrollHeight - page.scrollTop - page.clientHeight < 60;
  change();
  if (atTheEnd) page.scrollTop = page.scrollHeight;
}

function stop(message) {
  events.close();
  Object.assign(document.getElementById("status"), { className: "held", textContent: "Stopped" });
  complain(message);
}

async function showResult() {
  events.close();
  const html = await (await call(location.pathname)).text();
  const main = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  document.querySelector("main").replaceWith(main);
  main.focus();
  scrollTo(0, 0);
}

events.addEventListener("patch", (event) => following(() => put(JSON.parse(event.data))));
events.addEventListener("ended", () => showResult().catch((error) => stop(error.message)));
events.addEventListener("stopped", (event) => stop(JSON.parse(event.data)));
events.addEventListener("open", () => complain(""));
events.addEventListener("error", () => {
  if (events.readyState === EventSource.CLOSED) stop("The server refused. Reload the page.");
  else complain("The server does not answer. The debate goes on, and this page will catch up.");
});

onSubmit(form, async () => {
  const response = await post(`${form.dataset.path}/say`, { text: form.elements.text.value });
  told.textContent = (await response.json()).message;
  form.reset();
});

form.addEventListener("click", ({ target: { dataset: { action } } }) => {
  if (action === "cancel" && !confirm("Cancel this debate? Its finished turns are kept.")) return;
  if (action) attempt(form, () => post(`${form.dataset.path}/${action}`));
});

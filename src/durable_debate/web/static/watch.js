// Keeps an open debate's page current. The server renders; this only puts the parts in place.
import { attempt, call, complain, onSubmit, post } from "./calls.js";

const form = document.getElementById("steer");
const told = document.getElementById("told");
let events;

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

// Browsers allow six connections to a host, so only the tabs that are in sight hold one.
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`${location.pathname}/patches`);
  const on = (type, act) => events.addEventListener(type, (event) => act(JSON.parse(event.data)));
  on("patch", (patch) => following(() => put(patch)));
  on("ended", (cause) => showResult().catch((error) => stop(cause ?? error.message)));
  on("stopped", stop);
  events.onopen = () => complain("");
  events.onerror = () => {
    if (events.readyState === EventSource.CLOSED) stop("The server refused.");
    else complain("The server does not answer. The debate goes on, and this page will catch up.");
  };
}

function hangUp() {
  events.close();
  document.removeEventListener("visibilitychange", listen);
}

function stop(message) {
  hangUp();
  Object.assign(document.getElementById("status"), { className: "held", textContent: "Stopped" });
  document.getElementById("controls").hidden = true;
  document.getElementById("again").hidden = false;
  complain(message);
}

async function showResult() {
  hangUp();
  const html = await (await call(location.pathname)).text();
  const main = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  document.querySelector("main").replaceWith(main);
  main.focus();
  scrollTo(0, 0);
}

onSubmit(form, async () => {
  const box = form.elements.text, text = box.value;
  told.textContent = (await (await post(`${form.dataset.path}/say`, { text })).json()).message;
  if (box.value.startsWith(text)) box.value = box.value.slice(text.length); // They may have typed on.
});

form.addEventListener("click", ({ target: button }) => {
  const { action } = button.dataset;
  if (action === "cancel" && !confirm("Cancel this debate? Its finished turns are kept.")) return;
  if (action) attempt(button, () => post(`${form.dataset.path}/${action}`));
});

document.addEventListener("visibilitychange", listen);
listen();

// Keeps an open debate's page current. The server renders; this only puts the parts in place.
import { attempt, call, complain, onSubmit, post } from "./calls.js";
import { keepDraft, setValue } from "./forms.js";
import { morph } from "./morph.js";
import { showTimes } from "./page.js";
import { focusOn, isInSight, keepingPlace, returnFromSource, whenSeen } from "./place.js";
import { enableResult, fetchPage, path } from "./result.js";

const form = document.getElementById("steer");
const box = form.elements.text;
const told = document.getElementById("told");
let events;

function put({ html, parent }) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const element = template.content.firstElementChild;
  const old = document.getElementById(element.id);
  if (old?.matches(".stage")) return; // After a reconnection, everything comes again.
  if (old) return morph(old, element);
  if (element.matches(".stage")) told.textContent = ""; // It spoke of the round that now begins.
  const home = document.getElementById(parent) ?? document.getElementById("transcript");
  const later = [...home.children].find((other) => +other.dataset.number > +element.dataset.number);
  home.insertBefore(element, later ?? null);
}

// Someone who is at the end of the page stays there, unless that would scroll their focus away.
function following(change) {
  const page = document.documentElement;
  const atTheEnd = page.scrollHeight - page.scrollTop - page.clientHeight < 60;
  keepingPlace(() => {
    change();
    showTimes();
  });
  returnFromSource();
  const focused = document.activeElement;
  const isReading = focused.closest("#main > :not(.steer)") && isInSight(focused);
  if (atTheEnd && !isReading) page.scrollTop = page.scrollHeight;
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
  events.onopen = () => complain(form, "");
  events.onerror = () => {
    if (events.readyState === EventSource.CLOSED) call(path).then(() => stop("The server refused."), (error) => stop(error.message));
    else complain(form, "The server does not answer. The debate goes on, and this page will catch up.");
  };
}

function hangUp() {
  events.close();
  document.removeEventListener("visibilitychange", listen);
}

function stop(message) {
  hangUp();
  keepingPlace(() => {
    Object.assign(document.getElementById("status"), { className: "held", textContent: "Stopped" });
    for (const button of form.querySelectorAll("button")) button.hidden = true;
    box.hidden = !box.value;
    document.getElementById("again").hidden = false;
    complain(form, message);
  });
}

async function showResult() {
  hangUp();
  const main = (await fetchPage()).querySelector("main");
  const wasTyping = document.activeElement === box, unsent = box.value.trim();
  const wasSteering = form.contains(document.activeElement);
  keepingPlace(() => {
    document.querySelector("main").replaceWith(main);
    enableResult();
    document.getElementById("unsent").hidden = !unsent;
  });
  if (unsent && wasTyping) document.querySelector("#question textarea").focus();
  const wayOn = offerVerdict();
  if (wasSteering && !main.contains(document.activeElement)) focusOn(wayOn);
}

// The verdict comes above the transcript, maybe out of sight. Returns it, or the button that leads to it.
function offerVerdict() {
  const verdict = document.querySelector(".verdict"), offer = document.getElementById("ended");
  if (isInSight(verdict)) return verdict;
  const button = offer.querySelector("button");
  offer.hidden = false;
  button.onclick = () => {
    verdict.scrollIntoView();
    focusOn(verdict);
  };
  whenSeen(verdict, () => {
    if (document.activeElement === button) focusOn(verdict);
    offer.hidden = true;
  });
  return button;
}

keepDraft(form, path);

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

onSubmit(form, async () => {
  const text = box.value;
  told.textContent = (await (await post(`${path}/say`, { text })).json()).message;
  if (box.value.startsWith(text)) setValue(box, box.value.slice(text.length)); // They may have typed on.
});

form.addEventListener("click", ({ target: button, detail: clicks }) => {
  const { action } = button.dataset;
  if (clicks > 1) return; // By the second click of a double one, Pause has become Resume.
  if (action === "cancel" && !confirm("Cancel this debate? Its finished turns are kept.")) return;
  if (action) attempt(button, () => post(`${path}/${action}`));
});

document.addEventListener("visibilitychange", listen);
listen();

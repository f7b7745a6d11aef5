// What can be done with a debate that has ended.
import { attachments } from "./attachments.js";
import { call, onStart, onSubmit, openDebate, post, postOnce } from "./calls.js";
import { estimates } from "./estimate.js";
import { filterFindings } from "./findings.js";
import { LIMITS, filled, forget, keepDraft, setValue } from "./forms.js";
import { showTimes } from "./page.js";
import { returnFromSource, whenSeen } from "./place.js";

const DELETING = `Delete this debate, with its transcript and files? That cannot be undone.

The local service's database and log are purged of it when the service next stops.`;

export const path = location.pathname.replace("/view/", "/debates/");

export async function fetchPage() {
  const html = await (await call(location.pathname)).text();
  return new DOMParser().parseFromString(html, "text/html");
}

export function enableResult() {
  enableQuestion(document.getElementById("question"));
  enableGoingOn(document.getElementById("go-on"));
  onSubmit(document.getElementById("delete"), async () => {
    if (!confirm(DELETING)) return;
    await call(path, { method: "DELETE" });
    forget(`${path} `);
    location.replace("/past");
  });
  filterFindings();
  showTimes();
  returnFromSource();
}

// Its draft is that of the remark while the debate ran, so a half-typed one is here.
function enableQuestion(form) {
  keepDraft(form, path);
  const files = attachments(form, path), box = form.elements.text;
  onSubmit(form, async (button) => {
    const text = box.value, attached = await files();
    if (button.value === "follow-up") {
      return fork(form, { topic: text, files: attached });
    }
    if (attached.length) throw new Error("The moderator takes no new files. Remove them, or debate a follow-up.");
    await postOnce(`${path}/ask`, { question: text });
    if (box.value.startsWith(text)) setValue(box, box.value.slice(text.length));
    const asks = (await fetchPage()).querySelector(".asks");
    document.querySelector(".asks")?.remove();
    document.getElementById("next").before(asks);
    showTimes();
    Object.assign([...asks.querySelectorAll(":scope > .lead")].at(-1), { tabIndex: -1 }).focus();
  });
}

function enableGoingOn(form) {
  keepDraft(form, path);
  const { seat, agent } = form.elements;
  agent.addEventListener("focus", () => offerAgents(agent.list).catch(() => {}), { once: true });

  function options() {
    const chosen = filled(form, LIMITS), name = agent.value.trim();
    if (!seat.value !== !name) throw new Error("To replace a seat, fill in both “Replace” and “With”.");
    return name ? { ...chosen, replace: { [seat.value]: name } } : chosen;
  }

  // An estimate checks the agents, so it waits until the form is seen.
  const showEstimate = estimates(form, () => forkEstimate(options()));
  whenSeen(form, () => showEstimate({ quietly: true }));
  onStart(form, () => fork(form, options()));
}

async function forkEstimate(options) {
  return (await post(`${location.pathname}/estimate.html`, options)).text();
}

async function fork(form, options) {
  await forkEstimate(options); // A refusal is better read here, beside what was typed.
  const started = await postOnce(`${path}/fork`, options);
  form.reset();
  await openDebate(started);
}

async function offerAgents(list) {
  const agents = await (await call("/agents")).json();
  list.replaceChildren(...agents.filter(({ ready }) => ready).map(({ name }) => new Option(name)));
}

if (document.getElementById("next")) enableResult();

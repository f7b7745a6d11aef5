// The form that starts a debate.
import { attachments } from "./attachments.js";
import { call, onStart, openDebate, post, postOnce, showMessage } from "./calls.js";
import { estimates } from "./estimate.js";
import { LIMITS, filled, forget, keepDraft, restore, store } from "./forms.js";

const form = document.getElementById("ask");
const fields = form.elements;

// A question that was sent comes back only with the browser's Back.
if (sessionStorage["ask sent"] && performance.getEntriesByType("navigation")[0].type === "navigate") {
  forget("ask ");
}
keepDraft(form, "ask");
const files = attachments(form, "ask");

// The server reads them, as it does for the command.
async function choices() {
  const text = fields.choices.value;
  return text.trim() ? (await post("/choices", { text })).json() : [];
}

// The sentence with which the chosen protocol asks for something to examine, if it does.
function materialNeeded() {
  return fields.protocol.selectedOptions[0]?.dataset.needs ?? "";
}

async function lacksMaterial() {
  const isTyped = ["material", "description", "repo"].some((name) => fields[name]?.value.trim());
  return materialNeeded() && !isTyped && !(await files()).length;
}

async function config() {
  await agentsShown;
  const given = [fields.description.value, materialNeeded() && fields.material.value];
  const config = {
    topic: { title: fields.question.value, description: given.filter((text) => text.trim()).join("\n\n") },
    files: await files(),
    ...filled(form, ["protocol", "resolution", "tier", "repo", "debaters", ...LIMITS]),
  };
  const agents = new FormData(form).getAll("agents");
  const seat = (agent) => [agent, fields[`model:${agent}`].value.trim()].filter(Boolean).join(":");
  if (agents.length) config.agents = agents.map(seat);
  const read = await choices();
  if (read.length) config.choices = read;
  if (config.repo && fields.exclude.value.trim()) config.exclude = [fields.exclude.value.trim()];
  if (fields.run_code?.checked) config.run_code = true;
  if (fields.review.checked) config.review = true;
  return config;
}

const showEstimate = estimates(form, async () => {
  const isWhole = fields.question.value.trim() && !(await lacksMaterial());
  if (isWhole) return (await post("/estimate.html", await config())).text();
  await choices(); // What is wrong with them is said even before there is a question.
});

async function showChoices() {
  const typed = fields.choices.value, read = await choices().catch(() => []);
  const chip = (choice) => Object.assign(document.createElement("li"), { textContent: choice });
  if (typed === fields.choices.value) document.getElementById("choices").replaceChildren(...read.map(chip));
}

function showProtocol() {
  document.getElementById("about").textContent = fields.protocol.selectedOptions[0]?.dataset.about;
  const material = document.getElementById("material");
  [material.hidden, material.firstChild.textContent] = [!materialNeeded(), materialNeeded()];
}

async function showAgents() {
  const list = document.getElementById("agents");
  try {
    list.innerHTML = await (await call("/agents.html")).text();
    restore(list, "ask");
  } catch (error) {
    showMessage(list, error.message);
  }
}

const agentsShown = showAgents();
showChoices();
showProtocol();
if (fields.question.value.trim()) showEstimate();

form.addEventListener("input", () => forget("ask sent"));
fields.choices.addEventListener("input", showChoices);
fields.protocol.addEventListener("input", showProtocol);

onStart(form, async () => {
  if (await lacksMaterial()) {
    fields.material.focus();
    throw new Error(materialNeeded());
  }
  const asked = await config();
  await post("/estimate", asked); // A refusal is better read here, beside what was typed.
  const started = await postOnce("/debates", asked);
  store("ask sent", true);
  await openDebate(started);
});

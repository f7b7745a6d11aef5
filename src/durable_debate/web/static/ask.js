import { call, complain, onSubmit, post } from "./calls.js";

const form = document.getElementById("ask");
const fields = form.elements;
const estimate = document.getElementById("estimate");
const noEstimate = estimate.innerHTML;

// What is left empty is left out, so that the config file's defaults apply.
function config() {
  const data = new FormData(form);
  const config = { topic: { title: data.get("question"), description: data.get("description") } };
  for (const name of ["protocol", "resolution"]) {
    if (data.get(name)) config[name] = data.get(name);
  }
  for (const name of ["rounds", "debaters", "budget_usd"]) {
    if (data.get(name)) config[name] = Number(data.get(name));
  }
  const choices = data.get("choices").split(",").map((choice) => choice.trim()).filter(Boolean);
  if (choices.length) config.choices = choices;
  if (data.has("agents")) config.agents = data.getAll("agents");
  if (data.has("review")) config.review = true;
  return config;
}

let timer, edits = 0;

async function showEstimate() {
  const asked = edits;
  let html = noEstimate, problem = "";
  try {
    if (fields.question.value.trim()) html = await (await post("/estimate.html", config())).text();
  } catch (error) {
    [html, problem] = ["", error.message];
  }
  if (asked !== edits) return;
  [estimate.innerHTML, estimate.hidden] = [html, !html];
  complain(problem);
}

async function showAgents() {
  const agents = await (await call("/agents")).json();
  const boxes = agents.map(({ name, ready, problem, remedy }) => {
    const label = document.getElementById("agent").content.firstChild.cloneNode(true);
    const [box, title, note] = label.children;
    [box.value, title.textContent] = [name, name];
    // One that is not ready here can still be ticked: a cluster's workers may have it.
    if (!ready) [note.textContent, label.title] = [problem, remedy ?? ""];
    return label;
  });
  document.getElementById("agents").replaceChildren(...boxes);
}

form.addEventListener("input", () => {
  document.getElementById("about").textContent = fields.protocol.selectedOptions[0].dataset.about;
  edits += 1;
  clearTimeout(timer);
  timer = setTimeout(showEstimate, 500);
});

fields.question.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

onSubmit(form, async () => {
  await post("/estimate", config()); // A refusal is better read here, beside what was typed.
  const { debate_id } = await (await post("/debates", config())).json();
  location.assign(`/view/${encodeURIComponent(debate_id)}`);
  // The form stays busy while the next page loads, or a second click would pay for a second debate.
  await new Promise((cameBack) => addEventListener("pageshow", cameBack, { once: true }));
});

showAgents().catch((error) => complain(error.message));

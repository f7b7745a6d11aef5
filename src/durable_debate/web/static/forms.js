// Reads a form's fields, and keeps what was typed in them for as long as the tab is open.

// What is left empty is left out, so that the defaults apply.
export function filled(form, names) {
  const fields = names.map((name) => form.elements[name]).filter((field) => field?.value.trim());
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}

function valueOf({ name, type, value }) {
  if (name === "standby") return value.split(/[\s,]+/).filter(Boolean);
  return type === "number" ? Number(value) : value.trim();
}

export const LIMITS = ["rounds", "reasoning", "budget_usd", "budget_tokens", "max_tokens", "timeout", "moderator", "standby"];

// Returns whether there was room.
export function store(name, value) {
  try {
    sessionStorage[name] = JSON.stringify(value);
    return true;
  } catch {
    delete sessionStorage[name];
    return false;
  }
}

export function stored(name) {
  return JSON.parse(sessionStorage[name] ?? "null");
}

export function forget(prefix) {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(prefix)) delete sessionStorage[name];
}

export function keepDraft(form, name) {
  restore(form, name);
  form.addEventListener("input", ({ target }) => target.name && save(target, name));
  form.addEventListener("reset", () => {
    for (const field of form.querySelectorAll("[name]")) delete sessionStorage[keyOf(field, name)];
  });
}

export function restore(part, name) {
  for (const field of part.querySelectorAll("[name]")) {
    const value = stored(keyOf(field, name));
    if (value === null) continue;
    field[field.type === "checkbox" ? "checked" : "value"] = value;
    if (value) field.closest("details")?.setAttribute("open", "");
  }
}

export function setValue(field, value) {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function save(field, name) {
  store(keyOf(field, name), field.type === "checkbox" ? field.checked : field.value);
}

function keyOf(field, name) {
  return `${name} ${field.name} ${field.type === "checkbox" ? field.value : ""}`;
}

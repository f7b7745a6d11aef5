// Calls to the server, and how a form shows that one is under way or has failed.

export async function call(path, options = {}) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is `debate serve` running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(problem.detail);
}

export function post(path, body = {}, headers = {}) {
  headers = { "Content-Type": "application/json", ...headers };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}

export function complain(message) {
  document.getElementById("error").textContent = message;
}

// A second click does nothing. No button is disabled for that, as it would lose the focus.
export async function attempt(control, action) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  complain("");
  try {
    await action();
  } catch (error) {
    complain(error.message);
  } finally {
    control.ariaBusy = "false";
  }
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form.querySelector(".primary"), action);
  });
}

// Calls to the server, and how a form shows that one is under way or has failed.

export async function call(path, options = {}) {
  const headers = { "Debate-Surface": "page", ...options.headers }; // Errors then name our fields.
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is `debate serve` running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  const signedOut = response.status === 401 && !headers.Authorization;
  const message = signedOut ? "You are signed out. Reload the page to sign in." : problem.detail;
  throw Object.assign(new Error(message), { status: response.status, codes: problem.codes });
}

export function post(path, body = {}, headers = {}) {
  headers = { "Content-Type": "application/json", ...headers };
  return call(path, { method: "POST", headers, body: JSON.stringify(body) });
}

// Posts what costs money. Until an answer has come, the same request has the same key, even after
// a reload, and the server acts on a key once.
export async function postOnce(path, body) {
  let hash = 0;
  for (const letter of JSON.stringify(body)) hash = (Math.imul(hash, 31) + letter.codePointAt(0)) | 0;
  const name = `${path} key ${hash}`;
  sessionStorage[name] ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  const answer = await post(path, body, { "Idempotency-Key": sessionStorage[name] }).then(
    (response) => response.json(),
    (error) => {
      // A moderator that failed would give the same failure for the same key.
      if (error.codes?.includes("moderator_failed")) delete sessionStorage[name];
      throw error;
    },
  );
  delete sessionStorage[name];
  return answer;
}

// It ends only if the user comes back, so that the form stays busy while the next page loads.
export function openDebate({ debate_id }) {
  location.assign(`/view/${encodeURIComponent(debate_id)}`);
  return new Promise((cameBack) => addEventListener("pageshow", cameBack, { once: true }));
}

// Shows a message as text, and as code what it has in backticks.
export function showMessage(element, message) {
  const code = (text) => Object.assign(document.createElement("code"), { textContent: text });
  const pieces = message.split(/(?<!`)`([^`\n]+)`(?!`)/);
  element.replaceChildren(...pieces.map((piece, n) => (n % 2 ? code(piece) : piece)).filter(Boolean));
}

export function complain(form, message) {
  showMessage(form.querySelector(".error"), message);
}

// A second click does nothing. No button is disabled for that, as it would lose the focus.
export async function attempt(control, action) {
  if (control.ariaBusy === "true") return;
  const { form } = control;
  control.ariaBusy = "true";
  complain(form, "");
  try {
    await action(control);
  } catch (error) {
    complain(form, error.message);
  } finally {
    control.ariaBusy = "false";
  }
}

// A form that starts a debate is sent by its button or by Ctrl+Enter, and never by Enter in a field.
export function onStart(form, action) {
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const isMeant = event.ctrlKey || event.metaKey;
    if (isMeant || event.target.matches("input:not([type=file]), select")) event.preventDefault();
    if (isMeant) form.requestSubmit();
  });
  onSubmit(form, action);
}

export function onSubmit(form, action) {
  // The browser cannot point at a bad field that is folded away.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(event.submitter ?? form.querySelector(".primary"), action);
  });
}

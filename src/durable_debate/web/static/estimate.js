// Shows what a form's debate would take, or why it would be refused.
import { complain } from "./calls.js";
import { keepingPlace } from "./place.js";

// `fetchHtml` gives the estimate, or nothing if the form does not yet say enough.
export function estimates(form, fetchHtml) {
  const box = form.querySelector(".estimate"), blank = box.innerHTML;
  let timer, edits = 0;

  async function show({ quietly = false } = {}) {
    const asked = edits;
    let html = "", problem = "";
    try {
      html = (await fetchHtml()) ?? blank;
    } catch (error) {
      problem = error.message;
    }
    if (asked !== edits) return;
    keepingPlace(() => {
      [box.innerHTML, box.hidden] = [html, !html];
      if (!quietly) complain(form, problem);
    });
  }

  function cancel() {
    clearTimeout(timer);
    edits += 1;
  }

  function renew() {
    cancel();
    timer = setTimeout(show, 500);
  }

  form.addEventListener("input", renew);
  form.addEventListener("submit", cancel); // No late estimate may wipe what goes wrong then.
  return show;
}

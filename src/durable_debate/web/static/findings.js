// Filters a review's findings.
import { keepDraft } from "./forms.js";

export function filterFindings() {
  const form = document.getElementById("filter");
  if (!form) return;
  const { severity, status, words } = form.elements;
  const findings = [...document.querySelectorAll(".finding")];

  function fits(finding) {
    const file = finding.parentElement.querySelector("h2");
    const text = `${file.textContent} ${finding.textContent}`.toLowerCase();
    const statuses = [finding.dataset.status, "reproduced" in finding.dataset && "reproduced"];
    return (
      (!severity.value || severity.value.includes(finding.dataset.severity)) &&
      (!status.value || statuses.includes(status.value)) &&
      words.value.toLowerCase().split(/\s+/).every((word) => text.includes(word))
    );
  }

  function apply() {
    for (const finding of findings) finding.hidden = !fits(finding);
    for (const file of document.querySelectorAll(".file")) file.hidden = !file.querySelector(".finding:not([hidden])");
    const shown = findings.filter((finding) => !finding.hidden).length;
    form.querySelector("p").textContent = `${shown} of ${findings.length} shown`;
  }

  keepDraft(form, location.pathname); // So that it holds after a look at the source.
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
}

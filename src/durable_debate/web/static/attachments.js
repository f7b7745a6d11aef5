// Attaches files to a form, by its picker or by a drop. The server turns their bytes into text.
import { call, showMessage } from "./calls.js";
import { store, stored } from "./forms.js";

const MOST_KEPT = 2_000_000; // Characters. More would leave no room in the tab for what is typed.

// Returns a function that gives the files, once all have been read.
export function attachments(form, draft) {
  const zone = form.querySelector(".drop");
  if (!zone) return async () => [];
  const picker = zone.querySelector("input"), name = `${draft} files`;
  let uploads = stored(name) ?? [], reading = Promise.resolve();

  function show() {
    zone.querySelector("ul").replaceChildren(...uploads.map(chip));
    const fits = JSON.stringify(uploads).length < MOST_KEPT && store(name, uploads);
    if (!fits) store(name, uploads.map(({ file }) => ({ file: { name: file.name }, notices: [] })));
  }

  function change(next) {
    uploads = next;
    show();
    form.dispatchEvent(new Event("input"));
  }

  function chip(upload) {
    const { file, notices } = upload;
    const item = zone.querySelector("template").content.firstChild.cloneNode(true);
    const [label, remove] = item.children;
    const place = uploads.filter((other) => other.file.name === file.name).indexOf(upload);
    const shown = place ? `${file.name} (${place + 1})` : file.name;
    if (notices.length) showMessage(label, notices.join(" "));
    else label.textContent = file.text ? shown : `${shown}: attach it again`;
    item.classList.toggle("notices", !file.text || notices.length > 0);
    remove.ariaLabel = `Remove ${shown}`;
    remove.onclick = () => {
      change(uploads.filter((other) => other !== upload));
      picker.focus();
    };
    return item;
  }

  async function read(chosen) {
    const problems = [];
    zone.ariaBusy = "true";
    for (const file of chosen) {
      try {
        const body = await file.arrayBuffer().catch(() => {
          throw new Error(`${file.name} cannot be read. If it is a folder, attach the files in it.`);
        });
        const address = `/attachments?${new URLSearchParams({ name: file.name })}`;
        const upload = await (await call(address, { method: "POST", body })).json();
        const replaced = ({ file: old }) => old.name === file.name && [undefined, upload.file.text].includes(old.text);
        change([...uploads.filter((other) => !replaced(other)), upload]);
      } catch (error) {
        problems.push(error.status === 413 ? `${file.name} is too large to attach.` : error.message);
      }
    }
    zone.ariaBusy = "false";
    showMessage(zone.querySelector(".problem"), problems.join("\n"));
  }

  function add(list) {
    const chosen = [...list];
    reading = reading.then(() => read(chosen));
  }

  picker.addEventListener("change", () => {
    add(picker.files);
    picker.value = "";
  });
  form.addEventListener("reset", () => change([]));
  // A drop that missed the zone would leave the page for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") add(event.dataTransfer.files);
    });
  }
  show();

  return async () => {
    await reading;
    const lost = uploads.find(({ file }) => !file.text);
    if (lost) throw new Error(`${lost.file.name} was too large to keep. Attach it again, or remove it.`);
    return uploads.map(({ file }) => ({ name: file.name, text: file.text }));
  };
}

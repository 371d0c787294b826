// Attaches a file to a chat box: one that is picked, pasted or dropped.

import { readFile } from "./files.js";

export function listenForFiles(root, send) {
  const attach = async (event, files) => {
    const picker = event.target.closest?.(".gs-chat-box")?.querySelector("[type=file]");
    if (!picker || !files?.length) return;
    event.preventDefault();
    for (const file of [...files]) {
      const read = await readFile(file, Number(picker.dataset.most));
      send("attach", [picker.dataset.box, ...read], Object.fromEntries(new FormData(picker.form)));
    }
    picker.value = "";
  };
  root.addEventListener("change", (event) => attach(event, event.target.files));
  root.addEventListener("dragover", (event) => {
    // Or else the browser leaves the app, to show the file.
    if (event.target.closest?.(".gs-chat-box") && event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
  root.addEventListener("drop", (event) => attach(event, event.dataTransfer.files));
  root.addEventListener("paste", (event) => {
    // Cells that are copied from a spreadsheet come with a picture of themselves.
    if (!event.clipboardData.types.includes("text/plain")) attach(event, event.clipboardData.files);
  });
}

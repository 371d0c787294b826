// Files on their way to Python, and from it.

const ANY = "application/octet-stream";
const saved = new Set();

export function download(name, content, type = ANY) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Saves a `Download` of download.py, once however often it is sent. */
export async function save({ id, name, base64 }) {
  if (saved.has(id)) return;
  saved.add(id);
  download(name, await (await fetch(`data:${ANY};base64,${base64}`)).blob());
}

/** The name and the base64 of the file in a file box, which is then empty again. */
export async function takeFile(box) {
  const read = await readFile(box.files[0], Number(box.dataset.most));
  box.value = "";
  return read;
}

export async function readFile(file, mostBytes) {
  const reader = new FileReader();
  // One byte more than Python accepts is enough for it to refuse a file.
  reader.readAsDataURL(file.slice(0, mostBytes + 1));
  await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }));
  return [file.name, reader.result.split(",")[1] ?? ""];
}

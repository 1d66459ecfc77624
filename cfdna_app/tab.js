// What only the browser can do: carry dropped files to the app whatever the page does meanwhile,
// keep its other tabs up to date, and let a button wait for what was typed. See dropping.py.
window.cfdnaTab ??= (() => {
  const EDIT_DELAY = 250; // ms; the table of samples reports an edit after 150
  const CLICK_AGAIN = 10; // pauses; a rerun that another cuts short forgets its click
  const find = selector => document.querySelector(selector);
  const work = () => find("#work")?.dataset ?? {};
  const pause = (ms = 50) => new Promise(resolve => setTimeout(resolve, ms));
  const isIdle = () => find(".stApp")?.dataset.testScriptState === "notRunning";
  const capture = (type, listener) => window.addEventListener(type, listener, true);

  function keyed(element, prefix) {
    const owner = element.closest?.(`[class*="st-key-${prefix}"]`);
    return [...(owner?.classList ?? [])].find(name => name.startsWith(`st-key-${prefix}`));
  }

  // Resolves once the page has been drawn from all that the app was told before.
  let redrawing = Promise.resolve();
  function redraw() {
    return (redrawing = redrawing.then(async () => {
      while (!work().redraws) await pause(); // between two steps
      const before = work().redraws;
      for (let idle = 0; work().redraws === before || !isIdle(); await pause()) {
        if (isIdle() && idle++ % CLICK_AGAIN === 0) find(".st-key-redraw button")?.click();
      }
    }));
  }

  // Notices stand outside Streamlit's page, so they outlast a redraw and a change of step.
  const notices = document.body.appendChild(document.createElement("div"));
  notices.id = "notices";

  function notify(role, text) {
    const notice = notices.appendChild(document.createElement("div"));
    notice.role = role;
    notice.textContent = text;
    return notice;
  }

  function warn(text) {
    const notice = notify("alert", text);
    const button = notice.appendChild(document.createElement("button"));
    button.textContent = "Dismiss";
    button.onclick = () => notice.remove();
  }

  // Uploads

  const uploads = new Set();
  const noteUploads = () => (sessionStorage.unfinished = uploads.size);

  async function filesOf(entry) {
    if (entry.isFile) {
      return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
    }
    const [reader, found] = [entry.createReader(), []];
    for (;;) {
      const batch = await new Promise((...ends) => reader.readEntries(...ends));
      if (!batch.length) return found;
      found.push(...(await Promise.all(batch.map(filesOf))).flat());
    }
  }

  // `pending` gives lists of [name, file], and `names` are what she dropped.
  async function send(zone, names, pending) {
    const what = names[0] + (names.length > 1 ? ` and ${names.length - 1} more` : "");
    const [notice, secret] = [notify("status", `Loading ${what}…`), work().secret];
    uploads.add(notice);
    noteUploads();
    try {
      const [files, body] = [(await Promise.all(pending)).flat(), new FormData()];
      files.forEach(([name, file]) => body.append("file", file, name));
      const address = `upload_file/${zone.replace("st-key-drop-", "")}/files`;
      const answer = files.length
        ? await fetch(address, { method: "POST", headers: { "X-Work": secret }, body })
        : new Response("The folder is empty.", { status: 422 });
      if (answer.status === 422) warn(`Not loaded: ${what}. ${await answer.text()}`);
      else if (answer.status === 413) warn(`Not loaded: ${what}. Drop less at a time.`);
      else if (!answer.ok) throw new Error(answer.statusText);
    } catch {
      warn(`Not loaded: ${what}. The upload was broken off. Try again.`);
    }
    uploads.delete(notice);
    noteUploads();
    await redraw();
    notice.remove();
  }

  capture("change", event => {
    const [zone, files] = [keyed(event.target, "drop-"), [...(event.target.files ?? [])]];
    if (!zone || !files.length) return;
    event.stopPropagation();
    event.target.value = ""; // so that the same file can be chosen again
    const named = files.map(file => [file.webkitRelativePath || file.name, file]);
    send(zone, named.map(([name]) => name), [named]);
  });

  capture("drop", event => {
    const items = [...event.dataTransfer.items].filter(item => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    event.stopPropagation();
    const [zone, files] = [keyed(event.target, "drop-"), items.map(item => item.getAsFile())];
    const entries = items.map(item => item.webkitGetAsEntry());
    // A drop without files ends the zone's highlight.
    const nothing = { bubbles: true, dataTransfer: new DataTransfer() };
    event.target.dispatchEvent(new DragEvent("drop", nothing));
    if (!zone) return warn(`Not loaded: ${files[0].name}. It fell outside the grey drop zones.`);
    const pending = files.map((file, n) => (entries[n] ? filesOf(entries[n]) : [[file.name, file]]));
    send(zone, files.map(file => file.name), pending);
  });

  window.addEventListener("beforeunload", event => uploads.size && event.preventDefault());
  // A page that is left breaks off its uploads, which then count themselves out.
  window.addEventListener("pagehide", () => (sessionStorage.abandoned = uploads.size));
  if (Number(sessionStorage.abandoned) || Number(sessionStorage.unfinished)) {
    warn("The page was left during an upload. Check your files, and drop the missing ones again.");
  }
  sessionStorage.abandoned = sessionStorage.unfinished = 0;

  // Tabs

  const tabs = new BroadcastChannel("cfdna-bridge");
  tabs.onmessage = ({ data }) => data !== work().version && redraw();
  let seen = {};
  function announce() {
    const { version = seen.version, redraws = seen.redraws, secret = seen.secret } = work();
    // Warnings name files, which must not outlast Start over.
    if (seen.secret && secret !== seen.secret) {
      notices.querySelectorAll('[role="alert"]').forEach(notice => notice.remove());
    }
    if (version !== seen.version) tabs.postMessage(version);
    if (redraws === "0" && seen.redraws !== "0") redraw(); // which opens the drop zones
    seen = { version, redraws, secret };
  }
  new MutationObserver(announce).observe(document.body, { childList: true, subtree: true });
  announce();

  // What was typed counts without Enter

  // A chooser forgets its text when it is left, so take the option that reads the same.
  capture("pointerdown", event => {
    const chooser = document.activeElement;
    if (chooser?.role !== "combobox" || event.target.closest('[role="listbox"]')) return;
    if (chooser.closest(".stSelectbox")?.contains(event.target) ?? true) return;
    const meant = [chooser.value, `Add: ${chooser.value}`];
    const options = [...document.querySelectorAll('[role="option"]')];
    options.find(option => meant.includes(option.textContent))?.click();
  });

  // A button whose key starts with "awaiting-" acts on the page as it was last drawn. So its click
  // waits for the uploads, and for a page that was drawn from what she has just typed.
  const held = new Set();
  let isReleasing = false;
  capture("click", async event => {
    const key = keyed(event.target, "awaiting-");
    if (!key || isReleasing) return;
    event.stopPropagation();
    if (held.has(key)) return;
    held.add(key);
    document.body.classList.add("waiting");
    document.activeElement?.blur();
    do await pause(EDIT_DELAY);
    while (uploads.size);
    await redraw();
    held.delete(key);
    document.body.classList.toggle("waiting", held.size > 0);
    isReleasing = true;
    const button = [...document.querySelectorAll(`.${key} button`)].find(x => x.offsetParent);
    if (button) button.click();
    else warn("The page changed meanwhile, so that click did nothing. Check, and click again.");
    isReleasing = false;
  });

  return true;
})();

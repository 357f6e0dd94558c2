// Every page works without this file. It adds live progress, loading states and tidy links.

if (matchMedia("(max-width: 48rem)").matches) {
  document.querySelector(".filters")?.removeAttribute("open");
}

const search = document.querySelector("#search");
const defaults = { strictness: "balanced", mode: "hybrid" };
search?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) {
    if (value === "" || value === defaults[name]) formData.delete(name);
  }
});
// A pointer's choice applies at once. Arrow keys also click, with detail 0, and only browse.
document.querySelector(".segments")?.addEventListener("click", (event) => {
  if (event.detail) setTimeout(() => search.requestSubmit());
});

const main = document.querySelector("main");
// A double click sends a form once, so that the first answer is the one that is shown.
let sent = {};
addEventListener("submit", (event) => {
  const { defaultPrevented, submitter, target, timeStamp } = event;
  if (defaultPrevented) return;
  if (target.method === "post" && sent.target === target && timeStamp - sent.timeStamp < 1000) return event.preventDefault();
  sent = { target, timeStamp };
  main.setAttribute("aria-busy", "true");
  if (!submitter?.dataset.busy) return;
  const note = Object.assign(document.createElement("p"), { className: "notice busy", role: "status" });
  const bar = document.createElement("span");
  bar.append(document.createElement("progress"));
  note.append(submitter.dataset.busy, bar);
  document.body.append(note);
  if (!submitter.dataset.progress) return;
  const query = new URLSearchParams(new FormData(submitter.form));
  query.delete("csrfmiddlewaretoken");
  bar.dataset.poll = `${submitter.dataset.progress}?${query}`;
  poll(bar);
});
addEventListener("pageshow", () => {
  main.removeAttribute("aria-busy");
  document.querySelector(".busy")?.remove();
});

// A mark is saved in place. If that fails, the form is sent as usual so that the reason shows.
for (const form of document.querySelectorAll(".marks")) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = new FormData(form, event.submitter);
    body.delete("back");
    const response = await fetch(form.action, { method: "POST", body }).catch(() => null);
    if (response?.status !== 204) {
      form.onsubmit = null;
      return form.requestSubmit(event.submitter);
    }
    for (const button of form.querySelectorAll("button")) {
      const pressed = button.dataset.value === body.get("relevant");
      button.setAttribute("aria-pressed", pressed);
      button.value = pressed ? "null" : button.dataset.value;
    }
  };
}

// A key presses the button that names it, once: a second press would answer the same question.
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey, repeat }) => {
  if (ctrlKey || metaKey || altKey || repeat || main.ariaBusy || target.matches("input, select, textarea")) return;
  document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`)?.click();
});

addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && document.querySelector(".menu[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// A menu whose line has wrapped to the edge of the window is moved back into view.
addEventListener("toggle", ({ target }) => {
  const panel = target.matches(".menu[open]") && target.querySelector(":scope > div");
  if (!panel) return;
  panel.style.translate = "";
  const { left, right } = panel.getBoundingClientRect();
  const margin = 8;
  const overshoot = Math.max(right + margin - document.documentElement.clientWidth, 0);
  panel.style.translate = `${Math.max(margin - left, -overshoot)}px`;
}, true);

// An element with data-poll is refreshed from that address until the answer no longer has one.
async function poll(element) {
  while (element.dataset.poll && element.isConnected) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const response = await fetch(element.dataset.poll).catch(() => null);
    if (response?.redirected) return;
    if (!response?.ok) continue;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.body.firstElementChild;
    update(element, fresh);
    element.dataset.poll = fresh.dataset.poll ?? "";
  }
  if ("reload" in element.dataset) location.reload();
}

// Leaves alone whatever reads the same, so that a focused button or a half-typed field survives.
function update(element, fresh) {
  const outline = (each) => [...each.childNodes].map((n) => n.nodeValue ?? n.nodeName + n.id).join();
  if (outline(element) !== outline(fresh)) return element.replaceChildren(...fresh.childNodes);
  [...fresh.children].forEach((child, place) => {
    const shown = element.children[place];
    for (const name of shown.getAttributeNames()) if (!child.hasAttribute(name) && name !== "open") shown.removeAttribute(name);
    for (const { name, value } of child.attributes) shown.setAttribute(name, value);
    update(shown, child);
  });
}
document.querySelectorAll("[data-poll]").forEach(poll);

// Files are sent as soon as they are chosen or dropped, with their progress shown.
const drop = document.querySelector(".drop");
drop?.addEventListener("change", ({ target }) => {
  const tooLarge = [...target.files].reduce((sum, file) => sum + file.size, 0) > Number(drop.dataset.limit);
  target.setCustomValidity(tooLarge ? "This is too much at once. Send fewer or smaller files." : "");
  if (!drop.reportValidity()) return;
  const bar = drop.querySelector("progress");
  const request = new XMLHttpRequest();
  bar.hidden = false;
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => bar.removeAttribute("value");
  // Sent again as a plain form if it fails, so that the server's own answer is shown.
  request.onloadend = () => {
    if (request.responseURL.includes("/preview/")) location.href = request.responseURL;
    else drop.submit();
  };
  request.open("POST", location.pathname);
  request.send(new FormData(drop));
});

// The preview follows each correction in place, keeping the scroll position and the focus.
const preview = document.querySelector("[data-refresh]");
preview?.addEventListener("change", async ({ target }) => {
  if (!target.matches("select, [type=checkbox]")) return;
  const body = new FormData(preview);
  const response = await fetch(location.href, { method: "POST", body });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("[data-refresh]");
  const unchanged = String([...new FormData(preview)]) === String([...body]);
  if (!fresh || !unchanged) return;
  const focused = document.activeElement.id;
  preview.replaceChildren(...page.querySelectorAll("main > .notice"), ...fresh.childNodes);
  document.getElementById(focused)?.focus({ preventScroll: true });
});

// The chosen field's common values are offered as one types.
for (const values of document.querySelectorAll("datalist[data-from]")) {
  const field = values.parentElement.querySelector("select");
  const offerValues = async () => {
    const name = field.value;
    const response = name && (await fetch(`${values.dataset.from}?${new URLSearchParams({ field: name })}`).catch(() => null));
    const found = response?.ok ? (await response.json()).values : [];
    if (name === field.value) values.replaceChildren(...found.map((value) => new Option(value)));
  };
  field.addEventListener("change", offerValues);
  if (field.value) offerValues();
}

// How one query was to be read says nothing of the next, unless a person has just chosen it.
const query = document.querySelector("[type=search][name=q]");
query?.form?.addEventListener("submit", () => {
  if (!query.defaultValue || query.value === query.defaultValue) return;
  for (const field of document.querySelectorAll("[data-for-query]")) {
    if (field.selectedOptions?.[0].defaultSelected ?? true) field.value = "";
  }
});

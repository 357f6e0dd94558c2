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
addEventListener("submit", () => main.setAttribute("aria-busy", "true"));
addEventListener("pageshow", () => main.removeAttribute("aria-busy"));

addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

// An element with data-poll is refreshed from that address until the answer no longer has one.
async function poll(element) {
  while (element.dataset.poll) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const response = await fetch(element.dataset.poll).catch(() => null);
    if (response?.redirected) return;
    if (!response?.ok) continue;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.body.firstElementChild;
    if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes);
    element.dataset.poll = fresh.dataset.poll ?? "";
  }
}
document.querySelectorAll("[data-poll]").forEach(poll);

// A file is sent as soon as it is chosen or dropped, with its progress shown.
const drop = document.querySelector(".drop");
drop?.addEventListener("change", ({ target }) => {
  const tooLarge = target.files[0]?.size > Number(drop.dataset.limit);
  target.setCustomValidity(tooLarge ? "This file is too large. Split it into smaller ones." : "");
  if (!drop.reportValidity()) return;
  const bar = drop.querySelector("progress");
  const request = new XMLHttpRequest();
  bar.hidden = false;
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => bar.removeAttribute("value");
  // Sent again as a plain form if it fails, so that the server's own answer is shown.
  request.onloadend = () => {
    if (request.responseURL.endsWith("/preview/")) location.href = request.responseURL;
    else drop.submit();
  };
  request.open("POST", location.pathname);
  request.send(new FormData(drop));
});

// The preview follows each correction in place, keeping the scroll position and the focus.
const preview = document.querySelector("[data-refresh]");
preview?.addEventListener("change", async ({ target }) => {
  if (target.tagName !== "SELECT") return;
  const body = new FormData(preview);
  const response = await fetch(location.pathname, { method: "POST", body });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("[data-refresh]");
  const unchanged = String([...new FormData(preview)]) === String([...body]);
  if (!fresh || !unchanged) return;
  const focused = document.activeElement.id;
  preview.replaceChildren(...page.querySelectorAll("main > .notice"), ...fresh.childNodes);
  document.getElementById(focused)?.focus({ preventScroll: true });
});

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
    await new Promise((resolve) => setTimeout(resolve, 1500));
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

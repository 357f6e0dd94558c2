// The browser's own menu prints too, so the button is there only where it works.
const printButton = document.querySelector("#print");
printButton?.removeAttribute("hidden");
printButton?.addEventListener("click", () => print());

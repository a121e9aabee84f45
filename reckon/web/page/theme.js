// Light or dark: as the system says, until the reader chooses.

import { $ } from "./dom.js";

const CHOICE = "reckon.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function followTheme(redraw) {
  const current = () => localStorage.getItem(CHOICE) ?? (system.matches ? "dark" : "light");
  const apply = () => (document.documentElement.style.colorScheme = current());
  system.addEventListener("change", () => redraw(apply()));
  $("#theme").addEventListener("click", () => {
    localStorage.setItem(CHOICE, current() === "dark" ? "light" : "dark");
    redraw(apply());
  });
  apply();
}

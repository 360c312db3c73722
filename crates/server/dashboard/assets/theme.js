// Light or dark: the system's choice, until the user makes the other one.

const KEY = "asktell.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const toggle = /** @type {HTMLElement} */ (document.getElementById("theme"));
const root = document.documentElement;

const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  root.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  toggle.textContent = root.dataset.theme === "dark" ? "Light mode" : "Dark mode";
  document
    .querySelectorAll("canvas")
    .forEach((canvas) => canvas.dispatchEvent(new Event("repaint")));
}

toggle.addEventListener("click", () => {
  const other = root.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  apply();
});
system.addEventListener("change", apply);
apply();

import { create } from "zustand";

const THEME_KEY = "cauce.theme";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const current = () => localStorage.getItem(THEME_KEY) ?? (systemIsDark.matches ? "dark" : "light");

export const useTheme = create(current);
systemIsDark.addEventListener("change", () => useTheme.setState(current(), true));

// Until a theme is chosen, the style sheet follows the system's.
document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";

export function toggleTheme() {
  const theme = useTheme.getState() === "dark" ? "light" : "dark";
  useTheme.setState(theme, true);
  localStorage.setItem(THEME_KEY, theme);
  document.documentElement.dataset.theme = theme;
}

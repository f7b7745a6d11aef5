// What every page has: times in the reader's zone, sign-in links, and signing out.
import { call } from "./calls.js";

const format = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

export function showTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

export const IN_A_LINK = "#token=";

// Returns the token of a sign-in link, and takes it out of the address bar.
export function takeLinkToken() {
  if (!location.hash.startsWith(IN_A_LINK)) return null;
  const token = location.hash.slice(IN_A_LINK.length);
  history.replaceState(history.state, "", location.pathname + location.search);
  return token;
}

if (!document.getElementById("sign-in")) takeLinkToken();

document.getElementById("sign-out")?.addEventListener("click", async () => {
  sessionStorage.clear();
  try {
    await call("/session", { method: "DELETE" });
  } catch (error) {
    if (error.status !== 401) return alert(`You are still signed in. ${error.message.replaceAll("`", "")}`);
  }
  location.assign("/");
});

showTimes();

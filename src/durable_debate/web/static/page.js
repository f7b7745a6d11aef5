// What every page has: times in the reader's zone, and signing out.
import { call } from "./calls.js";

const format = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
});

export function showTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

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

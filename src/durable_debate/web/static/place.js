// Keeps the reader's focus and place while the page changes, and across a look at a source.
import { store, stored } from "./forms.js";

const LEFT_AT = `${location.pathname} place`;

export function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && bottom > top;
}

export function whenSeen(element, act) {
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    act();
  });
  observer.observe(element);
}

// Says where an element is, so that its like is found in a page that was rendered anew.
function addressOf(element) {
  const href = element.getAttribute("href");
  const selector = element.localName + (href ? `[href="${CSS.escape(href)}"]` : "");
  const home = element.closest("[id]");
  return { id: home.id, selector, index: [...home.querySelectorAll(selector)].indexOf(element) };
}

function find({ id, selector, index }) {
  const home = document.getElementById(id);
  return index < 0 ? home : home?.querySelectorAll(selector)[index];
}

// The place is that of the focused element, or else of the first card in sight.
function placeNow(focused) {
  const main = document.getElementById("main");
  const hasFocus = main.contains(focused) && focused !== main;
  const marks = [...(hasFocus ? [focused] : []), ...main.querySelectorAll("h1, .card")]
    .filter((mark) => !mark.closest(".steer") && isInSight(mark))
    .map((mark) => ({ ...addressOf(mark), top: mark.getBoundingClientRect().top }));
  return { focus: hasFocus ? addressOf(focused) : null, marks };
}

function scrollBack({ marks }) {
  const mark = marks.find(find);
  const moved = mark ? find(mark).getBoundingClientRect().top - mark.top : 0;
  if (Math.abs(moved) < 1) return;
  const wanted = scrollY + moved;
  // The page may have become too short to be scrolled so far.
  if (wanted + innerHeight > document.documentElement.scrollHeight) {
    document.body.style.minHeight = `${wanted + innerHeight}px`;
  }
  scrollTo(scrollX, wanted);
}

export function focusOn(element) {
  element.focus({ preventScroll: true });
  if (document.activeElement !== element) Object.assign(element, { tabIndex: -1 }).focus({ preventScroll: true });
}

// If the focused element is gone or hidden, the part that held it takes the focus.
function focusAgain({ focus }) {
  const candidates = focus ? [find(focus), document.getElementById(focus.id)] : [];
  const heir = candidates.find((element) => element?.getClientRects().length);
  if (heir) focusOn(heir);
}

export function keepingPlace(change) {
  const focused = document.activeElement, place = placeNow(focused);
  change();
  if (document.activeElement !== focused || !focused.getClientRects().length) focusAgain(place);
  scrollBack(place);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("main a");
  if (link?.pathname !== `${location.pathname}/source` || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const unfolded = [...document.querySelectorAll("details")].map(({ open }) => open);
  store(LEFT_AT, { ...placeNow(link), unfolded });
});

const cameBack =
  performance.getEntriesByType("navigation")[0].type === "back_forward" ||
  document.referrer.startsWith(`${location.origin}${location.pathname}/source?`);
let leftAt = cameBack ? stored(LEFT_AT) : null;
addEventListener("pageshow", () => delete sessionStorage[LEFT_AT]);

// Goes to the link by which the reader left for a source, once the page has that link.
export function returnFromSource() {
  if (!leftAt || !find(leftAt.focus)) return;
  document.querySelectorAll("details").forEach((details, n) => (details.open = leftAt.unfolded[n] ?? details.open));
  focusAgain(leftAt);
  scrollBack(leftAt);
  leftAt = null;
}

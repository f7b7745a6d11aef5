// Makes a node like another, and keeps the nodes that they share, with their focus and selection.

const READERS_OWN = ["tabindex", "open"]; // The reader's focus and unfolding set these.

export function morph(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeName !== next.nodeName) return old.replaceWith(next);
  if (old instanceof CharacterData) {
    const kept = next.data.startsWith(old.data) ? old.length : 0;
    return old.replaceData(kept, old.length, next.data.slice(kept));
  }
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && !READERS_OWN.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) old.setAttribute(name, value);
  const olds = [...old.childNodes], nexts = [...next.childNodes];
  nexts.forEach((child, n) => (olds[n] ? morph(olds[n], child) : old.append(child)));
  for (const spare of olds.slice(nexts.length)) spare.remove();
}

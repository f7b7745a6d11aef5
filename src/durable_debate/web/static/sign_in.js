import { onSubmit, post } from "./calls.js";
import { IN_A_LINK, takeLinkToken } from "./page.js";

const form = document.getElementById("sign-in");

onSubmit(form, async () => {
  const headers = { Authorization: `Bearer ${form.elements.token.value.trim().split(IN_A_LINK).at(-1)}` };
  await post("/session", {}, headers).catch((error) => {
    throw error.codes?.includes("token_needed") ? new Error(form.dataset.refusal) : error;
  });
  location.reload();
});

function followLink() {
  const token = takeLinkToken();
  if (!token) return;
  form.elements.token.value = token;
  form.requestSubmit();
}

addEventListener("hashchange", followLink); // A link to the page that is open does not load it again.
followLink();

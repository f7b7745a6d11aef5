import { onSubmit, post } from "./calls.js";

const form = document.getElementById("sign-in");

onSubmit(form, async () => {
  const headers = { Authorization: `Bearer ${form.elements.token.value.trim()}` };
  await post("/session", {}, headers).catch((error) => {
    throw error.message.startsWith("Authorization") ? new Error("That is not the token.") : error;
  });
  location.reload();
});

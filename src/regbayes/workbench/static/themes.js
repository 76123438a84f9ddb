// Enter in a theme's field goes on to the next of its kind. Only a button sends the form.
const form = document.getElementById("themes");

form?.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key !== "Enter" || event.isComposing || !field.matches("input, select")) return;
  event.preventDefault();
  const alike = [...form.querySelectorAll(`[type=text][name^="${field.name.split("-")[0]}-"]`)];
  const next = alike[alike.indexOf(field) + 1];
  next?.focus();
  next?.select();
});

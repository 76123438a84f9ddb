// Look after the forms of every page.

// A second click must not send a form twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

// A form names its project, in case another one has this address by the time it is sent.
document.addEventListener("formdata", ({ target, formData }) => {
  const { project } = document.body.dataset;
  if (project && target.method === "post") formData.set("project", project);
});

addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});

for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => {
    const limit = Number(input.dataset.megabytes);
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size > limit * 2 ** 20 ? `The limit for an upload is ${limit} MB.` : "");
    input.reportValidity();
  });
}

// Moving between steps, and buttons that Shiny has no binding for. The server decides the rest.
"use strict";

const all = (selector) => document.querySelectorAll(selector);
let lastFormula = null;

function showStep() {
  const step = document.querySelector("#step input:checked").value;
  for (const section of all("[data-step]")) section.hidden = section.dataset.step !== step;
  window.scrollTo(0, 0);
}

function insert(name) {
  const box = lastFormula || document.getElementById("simulate_treatment");
  const before = box.value.slice(0, box.selectionStart).trimEnd();
  const plus = before === "" || /[~+*:(,-]$/.test(before) ? "" : " + ";
  box.setRangeText(plus + name, box.selectionStart, box.selectionEnd, "end");
  $(box).trigger("change");
}

// New results replace the old while she reads them.
function keepPlace(results) {
  const open = [...results.querySelectorAll("details")].map((part) => part.open);
  results.style.minHeight = `${results.offsetHeight}px`;
  setTimeout(async () => {
    results.querySelectorAll("details").forEach((part, place) => (part.open = open[place]));
    await Promise.allSettled([...results.querySelectorAll("img")].map((image) => image.decode()));
    results.style.minHeight = "";
  });
}

$(document)
  .on("change", "#step", showStep)
  .on("focusin", "textarea", (event) => (lastFormula = event.target))
  .on("input", "#effect", () => $("[name=effect_kind][value=chosen]").prop("checked", true).trigger("change"))
  .on("click", "[data-go]", (event) => $(`#step [value=${event.currentTarget.dataset.go}]`).trigger("click"))
  .on("click", "[data-insert]", (event) => insert(event.currentTarget.dataset.insert))
  .on("click", "[data-send]", (event) => {
    const { send, value } = event.currentTarget.dataset;
    Shiny.setInputValue(send, value ?? true, { priority: "event" });
  })
  .on("shiny:value", "#results", (event) => keepPlace(event.target))
  .on("shiny:disconnected", () => (document.getElementById("offline").hidden = false));

Shiny.addCustomMessageHandler("reload", (_) => window.location.reload());

Shiny.addCustomMessageHandler("facts", (facts) => {
  for (const part of all("[data-when]")) part.hidden = !facts[part.dataset.when];
  for (const part of all("[data-unless]")) part.hidden = facts[part.dataset.unless];
  if (!facts.columns) document.getElementById("reading").open = true;
});

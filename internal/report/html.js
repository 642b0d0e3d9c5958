"use strict";

// The page is complete without this script, which adds searching and sorting.

function addSearch(section, onChange) {
  const box = section.querySelector(".search");
  if (!box) return;
  const input = box.querySelector("input");
  const status = box.querySelector("[role=status]");
  const items = [...section.querySelector("[data-items]").children];
  let texts;
  const filter = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length > 0) texts ??= items.map(textOf);
    let matches = 0;
    items.forEach((item, i) => {
      item.hidden = !words.every((word) => texts[i].includes(word));
      if (!item.hidden) matches++;
    });
    // A printed page has no search box, so the count repeats the words.
    status.textContent = words.length > 0 ? `${matches} of ${items.length} match "${input.value.trim()}"` : `${items.length} in all`;
    onChange?.();
  };
  input.addEventListener("input", filter);
  // A link must not lead to something that the search has hidden.
  for (const link of section.querySelectorAll(".index a")) {
    link.addEventListener("click", () => {
      input.value = "";
      filter();
    });
  }
  box.hidden = false;
  filter();
}

// A row is also found as NAMESPACE/NAME, which is how findings spell it.
function textOf(item) {
  const parts = [...item.children].map((part) => part.textContent);
  const name = item.querySelector("th");
  if (name) parts.push(`${name.previousElementSibling.textContent}/${name.textContent}`);
  return parts.join(" ").toLowerCase();
}

// Thousands of rows are slow to lay out, so the screen has the first matches until it is asked for all.
// Print has every one. CSS's content-visibility is no way out: it makes Chromium's Tab key take seconds.
function addLimit(table, button) {
  let limit = 200;
  const apply = () => {
    const matches = [...table.tBodies[0].rows].filter((row) => !row.hidden);
    matches.forEach((row, i) => row.classList.toggle("later", i >= limit));
    button.hidden = matches.length <= limit;
    button.textContent = `Show the other ${matches.length - limit}`;
  };
  button.addEventListener("click", () => {
    const next = table.querySelector(".later:not([hidden])");
    limit = Infinity;
    apply();
    next.tabIndex = -1;
    next.focus();
  });
  return apply;
}

function addSorting(table, onChange) {
  const body = table.tBodies[0];
  const heads = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator("en", { numeric: true });
  const sortBy = (head) => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = [...body.rows].map((row) => {
      const cell = row.cells[head.cellIndex];
      return { row, key: cell.dataset.rank ?? cell.textContent };
    });
    keyed.sort((a, b) => sign * collator.compare(a.key, b.key));
    // Rows that are taken out one by one take quadratic time.
    body.replaceChildren();
    for (const { row } of keyed) body.append(row);
    onChange();
  };
  for (const head of heads) {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...head.childNodes);
    button.addEventListener("click", () => sortBy(head));
    head.append(button);
  }
}

// This is for browsers in which the style sheet cannot open them.
function openDetailsInPrint() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = document.querySelectorAll("details:not([open])");
    for (const details of closed) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of closed) details.open = false;
  });
}

addSearch(document.getElementById("findings"));
const inventory = document.getElementById("inventory");
const table = inventory.querySelector("table");
if (table) {
  const applyLimit = addLimit(table, inventory.querySelector(".more"));
  addSearch(inventory, applyLimit);
  addSorting(table, applyLimit);
}
openDetailsInPrint();

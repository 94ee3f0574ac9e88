// Filtering by verdict and by words. The page is complete without it.
const search = document.querySelector("input");
const buttons = [...document.querySelectorAll("button")];
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

function filter() {
  const verdicts = buttons.filter(isPressed).map((button) => button.value);
  const words = search.value.toLowerCase().split(/\s+/);
  for (const check of document.querySelectorAll(".check")) {
    const text = `${check.parentNode.firstChild.textContent} ${check.firstChild.textContent}`.toLowerCase();
    const wanted = !verdicts.length || verdicts.some((verdict) => check.classList.contains(verdict));
    check.hidden = !(wanted && words.every((word) => text.includes(word)));
  }
  const isEmpty = (group) => !group.querySelector(".check:not([hidden])");
  for (const group of document.querySelectorAll("article, .checks")) group.hidden = isEmpty(group);
  document.getElementById("nothing").hidden = !isEmpty(document);
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    filter();
  });
}
search.addEventListener("input", filter);
search.hidden = !buttons.length;

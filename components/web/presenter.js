// The switch for presenter view (pages/presenter.css). It is kept for each tab, so that the window
// on the projector can have it while the one on the laptop does not.

import { forThisTab } from "./storage.js";
import { keepRoomFor } from "./top_bar.js";

const NAME = "graphstep-presenter";

export function show({ parentElement }) {
  if (parentElement.querySelector(".gs-presenter")) return;
  const button = Object.assign(document.createElement("button"), {
    className: "gs-presenter",
    ariaLabel: "Presenter view",
    title: "Presenter view: larger type and fewer panels",
    onclick: () => turn(button, button.ariaPressed !== "true"),
  });
  parentElement.append(button);
  keepRoomFor(parentElement.closest(".st-key-top-bar"));
  turn(button, forThisTab.getItem(NAME) === "true");
}

function turn(button, on) {
  button.ariaPressed = on;
  forThisTab.setItem(NAME, on);
  document.documentElement.toggleAttribute("data-presenter", on);
}

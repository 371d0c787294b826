// Keeps the keyboard's place when the control that has the focus goes, is hidden or is disabled.
// The focus never passes to another button by itself, which one Enter too many would press,
// unless a template has marked it `data-next`.

export class Focus {
  constructor(root) {
    this.root = root;
    this.given = new WeakSet();
  }

  /** An element with `data-focus` gets the focus once, when it appears. */
  giveToNew(part) {
    const wanting = [...part.querySelectorAll("[data-focus]")];
    wanting.find((each) => !this.given.has(each))?.focus();
    for (const each of wanting) this.given.add(each);
  }

  /** Carries out a change to the page. */
  keep(change) {
    const control = document.activeElement;
    if (control !== this.parked) {
      this.parked = null;
      this.held = this.root.contains(control) ? { control, places: placesRound(control) } : null;
    }
    change();
    if (!this.held) return;
    if (!this.held.control.isConnected) this.mend();
    // Asking now what is visible would lay the page out twice for each step.
    requestAnimationFrame(() => this.mend());
  }

  mend() {
    if (!this.held) return;
    const { control, places } = this.held;
    const active = document.activeElement;
    if (![control, this.parked, document.body].includes(active)) return;
    if (active !== this.parked && isUsable(control)) return;
    const place = places.find(isUsable);
    if (!place) return;
    // A control that is disabled has done its job, and what comes next may be anywhere.
    const next = (control.disabled ? this.root : place).querySelectorAll("[data-next]");
    const twins = [...place.querySelectorAll(control.localName)].filter((each) => isTwin(each, control));
    const heir = [...twins, ...next].find(isUsable);
    if (heir) heir.focus();
    else this.parked = park(place);
  }
}

/** Takes the focus out of a box, so that the shortcuts work and Tab goes on from near it. */
export function leave(box) {
  park(placesRound(box).find(isUsable));
}

function park(place) {
  if (!place.hasAttribute("tabindex")) place.tabIndex = -1;
  place.focus({ preventScroll: true });
  return place;
}

/** The control's part and what is round that, innermost first. No patch replaces these. */
function placesRound(control) {
  const places = [];
  const root = control.closest(".gs-workbench");
  for (let each = control.closest("[data-part]"); each && each !== root; each = each.parentElement) {
    places.push(each);
  }
  return [...places, root];
}

function isUsable(element) {
  return !element.disabled && element.checkVisibility({ visibilityProperty: true });
}

function isTwin(one, other) {
  const name = (each) => each.id || each.ariaLabel;
  // Rows have buttons of the same name, and one row's Remove must not become the next one's.
  return one === other || (name(one) && name(one) === name(other) && !one.matches("button:not([id])"));
}

// What every page does once it has loaded: it fetches what the first diagram needs while it waits
// for Python, and begins to watch that it is still let in.

import { watchAdmission } from "./admission.js";
import { layOut, storedLayout } from "./layout.js";
import "./workbench.js";

// Mermaid fetches its flowchart and its layout only when it is asked to draw. A failure shows later.
if (!storedLayout()) layOut("flowchart TD\na --> b").catch(() => {});
watchAdmission();

// Fetches what the first diagram needs while the page waits for Python.

import { layOut, storedLayout } from "./layout.js";
import "./workbench.js";

// Mermaid fetches its flowchart and its layout only when it is asked to draw. A failure shows later.
if (!storedLayout()) layOut("flowchart TD\na --> b").catch(() => {});

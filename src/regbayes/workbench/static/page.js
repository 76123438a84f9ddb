// What every page of a project does: follow the background work, and look after its forms.
import "./forms.js";
import { refresh } from "./status.js";

refresh();

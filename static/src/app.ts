// The script of every page.
import "./requests";
import "htmx-ext-sse";
import "./forms";
import "./search";
import "./follow";
import "./zone";

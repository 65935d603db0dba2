package web

import (
	"cmp"
	"context"
	"strings"
)

// helpForSections has the part of the manual for each section, by its path. The others get the index.
var helpForSections = map[string]string{
	"machines":     "dashboard#finding-machines",
	"search":       "dashboard#finding-machines",
	"nodesets":     "documents",
	"rollouts":     "rollouts",
	"jobs":         "on-call",
	"promotions":   "promote",
	"changes":      "undo",
	"import":       "import",
	"groups":       "reference#group",
	"networks":     "documents#addresses",
	"playbooks":    "playbooks",
	"repositories": "connect",
	"secrets":      "reference#secret",
	"varsets":      "documents#variables",
	"applications": "provisioning",
	"clouds":       "clouds",
	"imagestreams": "triggers#image-streams",
	"jobtemplates": "on-call",
	"users":        "security#rights",
	"account":      "security#accounts",
	"audit":        "security#accounts",
	"webhooks":     "triggers#notifications",
	"server":       "operating",
	"error":        "troubleshooting",
}

// helpForTabs goes first, for a path such as /nodesets/web/rehearsals.
var helpForTabs = map[string]string{
	"edit":         "dashboard#editing",
	"versions":     "undo",
	"inventory":    "documents#inventory-formats",
	"rollouts":     "rollouts",
	"rehearsals":   "rehearsal",
	"classes":      "pools",
	"disks":        "provisioning#data-disks",
	"images":       "provisioning#images",
	"provisioning": "provisioning",
	"facts":        "playbooks#facts",
}

// helpURL returns the address of the part of the manual that is about the page.
func helpURL(ctx context.Context, section string) string {
	var tab string
	if segments := strings.Split(FrameOf(ctx).URL.EscapedPath(), "/"); len(segments) > 3 && section != "error" {
		tab = segments[3]
	}
	return ManualURL(ctx, cmp.Or(helpForTabs[tab], helpForSections[section]))
}

// ManualURL returns the address of a target such as "rollouts#guards", or for none of the index.
func ManualURL(ctx context.Context, target string) string {
	path, anchor, _ := strings.Cut(target, "#")
	segments := strings.Split(strings.TrimSuffix("manual/"+path, "/"), "/")
	return strings.TrimSuffix(URL(ctx, segments...)+"#"+anchor, "#")
}

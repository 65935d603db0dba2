package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
)

// The tabs about provisioning, and the name under which a machine's info is downloaded.
const (
	ProvisioningTab = "Provisioning"
	ImagesTab       = "Images"
	DisksTab        = "Disks"
	InfoFile        = "provisioning.json"
)

const reasonsShown = 200

var seedFiles = []string{"meta-data", "user-data", "network-config"}

// ProvisioningView is a machine's provisioning tab.
type ProvisioningView struct {
	*fleet.Machine
	fleet.Provisioned
	Profiles []provisioning.Profile
	// BuiltWith is nil for a machine that has no VM of a pool.
	BuiltWith []machineclass.Fact
	// TokenCreated is zero if the machine has no token.
	TokenCreated time.Time
}

// byField groups reasons, in the order in which their fields first appear.
func byField(reasons []provisioning.Reason) (groups [][]provisioning.Reason) {
	for _, reason := range reasons {
		if i := slices.IndexFunc(groups, func(group []provisioning.Reason) bool { return group[0].Field == reason.Field }); i >= 0 {
			groups[i] = append(groups[i], reason)
		} else {
			groups = append(groups, []provisioning.Reason{reason})
		}
	}
	return groups
}

func writtenAt(ctx context.Context, written provisioning.Origin) origin {
	o := origin{key: written.Kind.Key(Environment(ctx), written.Name), words: written.Path.String(), path: "spec." + written.Path.String()}
	if written.Kind == document.KindNodeSet && written.Path[0] == "nodes" {
		o.words, o.node = "this machine's "+written.Path[2:].String(), written.Path[1]
	}
	return o
}

func lookOfSource(source fleet.SourceStatus) Look {
	switch {
	case source.Error != "":
		return Look{Bad, "circle-x", "Broken"}
	case source.Signed:
		return Look{Good, "shield-check", "Verified"}
	}
	return Look{Idle, "circle-check", "Unsigned"}
}

var diskLooks = map[pool.DiskState]Look{
	pool.InUse:    {Good, "hard-drive", "In use"},
	pool.Spare:    {Idle, "circle-dashed", "Spare"},
	pool.Deleting: {Warn, "trash-2", "Half deleted"},
}

var detachedDisks = Look{Idle, "unplug", "Detached"}

func splitDisks(set pool.DiskSet) (others, detached []machineclass.DataDisk) {
	for _, disk := range set.Disks {
		if slices.Contains(set.Detached, disk.Name) {
			detached = append(detached, disk)
		} else {
			others = append(others, disk)
		}
	}
	return others, detached
}

func describeImage(image provisioning.Image) string {
	return strings.Join(strings.Fields(image.Arch+" "+image.VirtType+" "+image.RootStorageType), ", ")
}

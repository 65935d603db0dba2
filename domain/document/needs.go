package document

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rollcall/domain/cloudinit"
	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// The jobs of a machine.
const (
	JobHostUnits   = "JobHostUnits"
	JobManageModel = "JobManageModel"
)

// Needs is what a template or a node says about provisioning. Revisions store it as JSON.
type Needs struct {
	// Cloud gives listed nodes its defaults, storage pools and images.
	Cloud string `json:"cloud,omitempty"`
	// Applications has an entry for each unit: osd, or osd/3 to fix its number.
	Applications []string         `json:"applications,omitempty"`
	Constraints  constraints.Set  `json:"constraints,omitempty"`
	Base         constraints.Base `json:"base,omitzero"`
	Placement    string           `json:"placement,omitempty"`
	// Parent is the machine that this one is a container on.
	Parent    string    `json:"parent,omitempty"`
	Jobs      []string  `json:"jobs,omitempty"`
	Volumes   []Volume  `json:"volumes,omitempty"`
	CloudInit value.Map `json:"cloudInit,omitempty"`
	// Interfaces gives the device on each network, for the machine's seed.
	Interfaces source.Ordered[string] `json:"interfaces,omitempty"`
}

// Volume is a disk of a machine.
type Volume struct {
	Size constraints.Size `json:"size,omitempty"`
	Pool string           `json:"pool,omitempty"`
	// ID marks a volume that exists already, and is only attached.
	ID       string `json:"id,omitempty"`
	Attached bool   `json:"attached,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

// DiskPolicy says what becomes of a VM's data disks when it is replaced.
type DiskPolicy string

// The policies.
const (
	DisksKeep   DiskPolicy = "keep"
	DisksDelete DiskPolicy = "delete"
)

// SplitUnit returns the application of an entry of Needs.Applications, and its number if it has one.
func SplitUnit(entry string) (application string, number int, numbered bool) {
	application, digits, _ := strings.Cut(entry, "/")
	parsed, err := strconv.ParseUint(digits, 10, 31)
	return application, int(parsed), err == nil
}

var deviceName = regexp.MustCompile(`^([-A-Za-z0-9_*]{1,15}|[-A-Za-z0-9_]{1,13}\.[0-9]{1,4})$`)

func (n *Needs) validate(at source.Place, report *fault.Report) {
	checkConstraints(n.Constraints, at, report)
	for i, entry := range n.Applications {
		at := at.Field("applications").Index(i)
		application, number, numbered := SplitUnit(entry)
		checkName(application, checkSimpleName, at, report)
		if application != entry && (!numbered || entry != application+"/"+strconv.Itoa(number)) {
			report.Errorf(at, "%.80q is not a unit; write %s, or %s/0 to fix its number", entry, application, application)
		}
	}
	if strings.ContainsFunc(n.Placement, unicode.IsControl) || n.Placement == "zone=" {
		report.Errorf(at.Field("placement"), "write a placement on one line, such as zone=east-a")
	}
	for i, job := range n.Jobs {
		if jobs := []string{JobHostUnits, JobManageModel}; !slices.Contains(jobs, job) {
			report.Errorf(at.Field("jobs").Index(i), "unknown job %.80q; %s", job, fault.Suggest(job, jobs))
		}
	}
	for i, volume := range n.Volumes {
		if volume.Attached && volume.ID == "" {
			report.Errorf(at.Field("volumes").Index(i).Field("attached"), "only a volume that exists can be attached; give its id")
		}
	}
	for _, device := range n.Interfaces {
		if _, err := net.ParseMAC(device.Value); err != nil && !deviceName.MatchString(device.Value) {
			report.Errorf(at.Field("interfaces", device.Name), "%.80q is not a device; write a name (eno1), a VLAN on one (eno1.20), a pattern (en*) or a MAC address", device.Value)
		}
	}
	cloudinit.Check(n.CloudInit, at.Field("cloudInit"), report)
}

// validateShared refuses in a template what only one machine can have.
func (n *Needs) validateShared(pool *Pool, at source.Place, report *fault.Report) {
	if pool != nil && n.Cloud != "" && n.Cloud != pool.Cloud {
		report.Errorf(at.Field("cloud"), "the pool's cloud is %s; remove this field", pool.Cloud)
	}
	if pool != nil && n.Placement != "" {
		report.Errorf(at.Field("placement"), "pool.zones places a pool's machines; remove this field")
	}
	if pool != nil && n.Parent != "" {
		report.Errorf(at.Field("parent"), "a pool's machines are VMs, not containers; remove this field")
	}
	for i, entry := range n.Applications {
		if application, _, numbered := SplitUnit(entry); numbered {
			report.Errorf(at.Field("applications").Index(i), "only one machine can run %s; write %s, or move this to a node", entry, application)
		}
	}
	for i, volume := range n.Volumes {
		if volume.ID != "" && !volume.ReadOnly {
			report.Errorf(at.Field("volumes").Index(i).Field("id"), "only one machine can write to %s; move it to a node, or set readOnly", volume.ID)
		}
	}
}

func checkConstraints(set constraints.Set, owner source.Place, report *fault.Report) {
	if err := set.Conflict(); err != nil {
		report.Errorf(owner.Field("constraints"), "%v", err)
	}
}

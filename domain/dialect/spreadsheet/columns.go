package spreadsheet

import (
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/value"
)

// role is what a column holds.
type role int

const (
	roleVariable role = iota
	roleLabel
	roleIgnored
	roleName
	roleHostName
	roleAddress
	roleUser
	rolePort
	roleGroups
	roleLabels
	roleNodeSet
)

// roles are by header, in lower case and without spaces or punctuation.
var roles = map[string]role{
	"name": roleName, "machine": roleName, "machinename": roleName, "node": roleName, "nodename": roleName,
	"server": roleName, "servername": roleName, "inventoryhostname": roleName,
	"host": roleHostName, "hostname": roleHostName, "fqdn": roleHostName,
	"address": roleAddress, "ip": roleAddress, "ipaddress": roleAddress, "ansiblehost": roleAddress,
	"user": roleUser, "username": roleUser, "sshuser": roleUser, "port": rolePort, "sshport": rolePort,
	"group": roleGroups, "groups": roleGroups, "labels": roleLabels, "nodeset": roleNodeSet,
}

var meanings = map[role]string{
	roleName: "the machine's name", roleHostName: "its host name", roleAddress: "its address", roleUser: "the SSH user",
	rolePort: "the SSH port", roleGroups: "its groups", roleLabels: "its labels", roleNodeSet: "its node set", roleIgnored: "left out",
}

var (
	notInHeader   = regexp.MustCompile(`[-_.\s\p{Z}]+`)
	notInVariable = regexp.MustCompile(`[^\pL\pN_]+`)
	variableName  = regexp.MustCompile(`^[a-z_]\w*$`)
	prefixed      = regexp.MustCompile(`(?i)^(label|var)s?\s*[:.]\s*(.+)$`)
)

// Column says how a column was understood.
type Column struct {
	Header  string `json:"header"`
	Meaning string `json:"meaning"`
	// Example is the first cell that is not empty.
	Example string `json:"example"`
}

type column struct {
	header string
	role   role
	name   string // of a variable or a label
	typing typing
	// mixed is set if the column is text, although some of its cells are not.
	mixed bool
}

func roleOf(header string) role {
	return roles[strings.ToLower(notInHeader.ReplaceAllString(header, ""))]
}

func understand(headers []string) []column {
	// The state of a machine is in our own export, and is no setting.
	isExport := slices.Contains(headers, upToDateHeader)
	columns := make([]column, len(headers))
	for i, header := range headers {
		c := column{header: header, role: roleOf(header)}
		switch parts := prefixed.FindStringSubmatch(header); {
		case parts != nil && strings.EqualFold(parts[1], "label"):
			c.role, c.name = roleLabel, parts[2]
		case parts != nil:
			c.name = parts[2]
		case c.role == roleVariable:
			if c.name = header; !variableName.MatchString(header) {
				c.name = strings.Trim(notInVariable.ReplaceAllString(strings.ToLower(header), "_"), "_")
			}
			if c.name == "" || isExport && (slices.Contains(exportHeaders, header) || header == leasesHeader || header == holdHeader) {
				c.role = roleIgnored
			}
		}
		columns[i] = c
	}
	hasRole := func(wanted role) int {
		return slices.IndexFunc(columns, func(c column) bool { return c.role == wanted })
	}
	if i := hasRole(roleHostName); i >= 0 && hasRole(roleName) < 0 {
		columns[i].role = roleName
	}
	return columns
}

func (c column) meaning() string {
	switch c.role {
	case roleVariable:
		return "the variable " + c.name + ", as " + c.typing.name
	case roleLabel:
		return "the label " + c.name
	default:
		return meanings[c.role]
	}
}

// typing reads the cells of one column. A column has a type only if that changes
// none of its cells, so that 0644 and the version 1.10 stay text.
type typing struct {
	name string
	read func(cell string) (value.Value, bool)
}

var typings = []typing{
	{"true or false", func(cell string) (value.Value, bool) {
		i := slices.Index([]string{"true", "yes", "false", "no"}, strings.ToLower(cell))
		return value.Bool(i < 2), i >= 0
	}},
	{"numbers", func(cell string) (value.Value, bool) {
		typed, err := value.Resolve(cell)
		return typed, err == nil && typed.Text() == cell && (typed.Kind() == value.KindInt || typed.Kind() == value.KindFloat)
	}},
	{"text", func(cell string) (value.Value, bool) { return value.Literal(cell), true }},
}

func (t typing) fits(cell string) bool {
	_, fits := t.read(cell)
	return fits
}

// typingOf returns the first typing that fits every cell.
func typingOf(cells ...string) typing {
	return typings[slices.IndexFunc(typings, func(t typing) bool {
		return !slices.ContainsFunc(cells, func(cell string) bool { return !t.fits(cell) })
	})]
}

func (c *column) chooseTyping(cells []string) {
	c.typing = typingOf(cells...)
	c.mixed = slices.ContainsFunc(cells, func(cell string) bool { return typingOf(cell).name != c.typing.name })
}

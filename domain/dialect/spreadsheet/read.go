package spreadsheet

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

var (
	// A spreadsheet may write a number with a thousands separator, a decimal comma, or rounded to an exponent.
	localNumber = regexp.MustCompile(`^-?\d{1,3}([,'\p{Zs}]\d{3})+([.,]\d+)?$|^-?\d+,\d+$|^-?\d[.,]?\d*E\+\d+$|^-?[1-9]\d{0,2}\.\d{3}$`)
	hostSyntax  = regexp.MustCompile(`^[\pL\pN_][-\pL\pN_.]*$`)
	summaryRow  = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|count)\b:?( |$)`)
)

// Read is ReadInto where nothing is stored.
func Read(files []source.File, environment, name string, report *fault.Report) []*document.Document {
	return ReadInto(Target{Environment: environment, Name: name}, files, report)
}

// ReadInto returns the hosts of the files as node sets: those that a column names, and the target for the rest.
func ReadInto(target Target, files []source.File, report *fault.Report) []*document.Document {
	r := reader{report: report, places: map[string]fault.Position{}}
	for _, file := range files {
		if s := parse(file, report); s != nil && s.checkColumns(report) {
			r.readSheet(s)
		}
	}
	if rest := slices.DeleteFunc(slices.Clone(r.hosts), func(h host) bool { return h.set != "" }); len(rest) > 0 {
		target.Name = target.nameFor(rest, report)
	}
	var sets []string
	nodes := map[string]source.Ordered[document.Node]{}
	for _, h := range r.hosts {
		set := cmp.Or(h.set, target.Name)
		if nodes[set] == nil {
			sets = append(sets, set)
		}
		nodes[set] = append(nodes[set], source.Entry[document.Node]{Name: h.name, Value: h.Node})
	}
	docs := make([]*document.Document, len(sets))
	for i, set := range sets {
		from := document.HostOrigin{Top: r.places[nodes[set][0].Name], Hosts: r.places}
		docs[i] = document.NewImported(set, target.Environment, nodes[set], from, report)
	}
	return docs
}

type reader struct {
	report *fault.Report
	hosts  []host
	places map[string]fault.Position // of each host
}

func (s *sheet) checkColumns(report *fault.Report) bool {
	type use struct {
		role role
		name string
	}
	first := map[use]string{}
	for _, c := range s.columns {
		earlier, repeated := first[use{c.role, c.name}]
		if repeated && c.role != roleIgnored && c.role != roleGroups {
			report.Errorf(s.at, "the columns %.80q and %.80q are both %s; remove one, or call it var:NAME to make it a variable", earlier, c.header, c.meaning())
			return false
		}
		first[use{c.role, c.name}] = c.header
	}
	if slices.ContainsFunc(s.columns, func(c column) bool { return c.header == upToDateHeader }) {
		report.Warnf(s.at, "this is an export of the machine list, which has no variables or groups, so importing it removes them; rollcall export keeps everything")
	}
	if len(s.rows) == 0 {
		report.Errorf(s.at, "there are no hosts below this header; add a row for each")
	}
	return true
}

func (r *reader) readSheet(s *sheet) {
	remarked := map[int]bool{}
	for _, row := range s.rows {
		at := fault.Position{File: s.at.File, Line: row.line}
		if len(row.cells) > len(s.columns) {
			r.report.Errorf(at, "this row has %d cells, but the header has %d; put quotes around a cell with a separator in it, or name the column", len(row.cells), len(s.columns))
			continue
		}
		h := host{at: at}
		for i, cell := range row.cells {
			if cell == "" {
				continue
			}
			c := s.columns[i]
			cellAt := fault.Position{File: at.File, Line: at.Line, Field: c.header}
			h.take(c, cell, cellAt, r.report)
			if remark := c.remark(cell); remark != "" && !remarked[i] {
				r.report.Warnf(cellAt, "%s", remark)
				remarked[i] = true
			}
		}
		r.add(h)
	}
}

func (c column) remark(cell string) string {
	switch {
	case c.role == roleIgnored && c.name == "":
		return "a column without a name in the header was left out; name it to import it"
	case c.role != roleVariable:
		return ""
	case localNumber.MatchString(cell):
		return "the column is read as " + c.typing.name + ", with " + cell + " as it stands; if a spreadsheet formatted that number, save it with no separators but a decimal point"
	case value.Literal(cell).Kind() == value.KindUnsafe:
		return "braces in a cell reach the host as they are; write a template in a document instead"
	case c.mixed && typingOf(cell).name == c.typing.name:
		return "this cell is no plain number or boolean, so the whole column is read as text; correct it if that is not meant"
	}
	return ""
}

func (r *reader) add(h host) {
	at := h.at
	earlier, repeated := r.places[h.name]
	switch {
	case h.name == "":
		r.report.Errorf(at, "this row has no name; give it one, or remove the row")
	case summaryRow.MatchString(h.name) || !isHost(h.name):
		r.report.Errorf(at, "%.80q is not the name of a host; remove the row if it is a note or a total", h.name)
	case repeated:
		r.report.Errorf(at, "%s is also at %s:%d; keep one row, and list all its groups in one cell", h.name, earlier.File, earlier.Line)
	default:
		r.places[h.name], r.hosts = at, append(r.hosts, h)
	}
}

func isHost(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || hostSyntax.MatchString(name)
}

type host struct {
	document.Node
	name, set string
	at        fault.Position
}

func (h *host) take(c column, cell string, at fault.Position, report *fault.Report) {
	switch c.role {
	case roleName:
		h.name = cell
	case roleNodeSet:
		h.set = cell
	case roleHostName:
		h.HostName = cell
	case roleUser:
		h.SSH.User = cell
	case roleAddress:
		if _, err := netip.ParseAddr(cell); err != nil && (!isHost(cell) || !strings.ContainsFunc(cell, unicode.IsLetter)) {
			report.Errorf(at, "%.80q is not an address; write one IP address or DNS name, with no port, prefix length or leading zeros", cell)
		} else {
			h.Address = cell
		}
	case rolePort:
		var err error
		if h.SSH.Port, err = strconv.Atoi(strings.TrimSuffix(cell, ".0")); err != nil || h.SSH.Port == 0 {
			report.Errorf(at, "%.80q is not a port; write a whole number, such as 22", cell)
		}
	case roleGroups:
		for name := range strings.FieldsFuncSeq(cell, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(separators, r) }) {
			if !slices.Contains(h.Groups, name) {
				h.Groups = append(h.Groups, name)
			}
		}
	case roleLabel:
		h.label(c.name, cell)
	case roleLabels:
		h.takeLabels(cell, at, report)
	case roleVariable:
		typed, _ := c.typing.read(cell)
		h.Vars.Add(c.name, typed)
	case roleIgnored:
	}
}

func (h *host) takeLabels(cell string, at fault.Position, report *fault.Report) {
	for pair := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == '\n' || strings.ContainsRune(separators, r) }) {
		name, text, found := strings.Cut(pair, "=")
		if !found || strings.Contains(text, "=") {
			report.Errorf(at, `expected labels such as "rack=a, tier=web"; or give each a column, such as label:rack`)
		}
		h.label(strings.TrimSpace(name), strings.TrimSpace(text))
	}
}

func (h *host) label(name, text string) {
	if h.Labels == nil {
		h.Labels = map[string]string{}
	}
	h.Labels[name] = text
}

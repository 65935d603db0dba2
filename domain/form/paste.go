package form

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
)

// The columns of the table of nodes.
const (
	nameColumn = iota
	addressColumn
	portColumn
	labelsColumn
	varsColumn
	nodeColumns
)

var (
	// hostWord is a word, with any quoted parts.
	hostWord     = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s,;"'])+`)
	groupHeading = regexp.MustCompile(`^\s*\[[^:\]]*\]\s*$`)
	nameHeading  = regexp.MustCompile(`(?i)^(name|host|hostname|node|machine|server)$`)
	moreHeading  = regexp.MustCompile(`(?i)^(name|address|ip|host|port|ansible_host)$`)
)

// pasteNodes reads a host a line, as a spreadsheet, /etc/hosts or an INI inventory has them.
func pasteNodes(pasted string) (rows [][]string, err error) {
	for line := range strings.Lines(strings.TrimPrefix(pasted, "\ufeff")) {
		words := hostWord.FindAllString(line, -1)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		for i, word := range words {
			if !strings.Contains(word, "=") {
				words[i] = strings.Trim(word, `"'`)
			}
		}
		isHeading := len(rows) == 0 && len(words) > 1 &&
			(nameHeading.MatchString(words[0]) && moreHeading.MatchString(words[1]) || moreHeading.MatchString(words[0]) && nameHeading.MatchString(words[1]))
		if len(words) == 0 || isHeading || groupHeading.MatchString(line) {
			continue
		}
		cells, err := nodeCells(words)
		if err != nil {
			return nil, err
		}
		rows = append(rows, cells)
	}
	return rows, nil
}

func nodeCells(words []string) ([]string, error) {
	if isIP(words[0]) && len(words) > 1 && !strings.Contains(words[1], "=") && !isPort(words[1]) {
		words[0], words[1] = words[1], words[0]
	}
	cells := make([]string, nodeColumns)
	cells[nameColumn] = words[0]
	vars := flow(yaml.MappingNode)
	for _, word := range words[1:] {
		switch name, content, isVariable := strings.Cut(word, "="); {
		case name == "ansible_host":
			cells[addressColumn] = strings.Trim(content, `"'`)
		case name == "ansible_port":
			cells[portColumn] = strings.Trim(content, `"'`)
		case isVariable:
			vars.Content = append(vars.Content, text(name), parseValue(content))
		case isPort(word):
			cells[portColumn] = word
		case cells[addressColumn] == "":
			cells[addressColumn] = word
		default:
			return nil, fault.New(fault.Invalid, "In the pasted line of %.60s, it is not clear what %.60q is. Write NAME ADDRESS PORT, then any VARIABLE=VALUE; or use Import for a whole file.", words[0], word)
		}
	}
	for _, column := range []int{nameColumn, addressColumn} {
		if host, port, err := net.SplitHostPort(cells[column]); err == nil && isPort(port) {
			cells[column], cells[portColumn] = host, port
		}
	}
	cells[varsColumn] = Pairs.show(vars)
	return cells, nil
}

func isPort(word string) bool {
	_, err := strconv.ParseUint(word, 10, 16)
	return err == nil
}

func isIP(word string) bool {
	_, alone := netip.ParseAddr(word)
	_, withPort := netip.ParseAddrPort(word)
	return alone == nil || withPort == nil
}

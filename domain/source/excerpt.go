package source

import (
	"regexp"
	"strings"
)

// Excerpt is a document less all but one entry of a large mapping. Editing that
// costs what the entry does, where parsing the whole would take seconds.
type Excerpt struct {
	// In this order, they are the whole document.
	head, before, entry, after, tail string
}

var anchor = regexp.MustCompile(`(^|[\s\[{,])&`)

// notAName starts the lines that are not one entry each: merge keys, brackets, explicit keys and the like.
const notAName = "<{}[],?:*!\t"

// NewExcerpt keeps the entry of an index in the mapping at a path, which is known
// to have count entries. It goes by indentation alone, so it reports false unless
// that finds as many, and none of them has an anchor that another could use.
func NewExcerpt(text string, path Path, index, count int) (Excerpt, bool) {
	starts, end := entryOffsets(text, path)
	if len(starts) != count || count == 0 {
		return Excerpt{}, false
	}
	if entries := text[starts[0]:end]; strings.Contains(entries, "&") && anchor.MatchString(entries) || !strings.HasSuffix(entries, "\n") {
		return Excerpt{}, false
	}
	from, to := starts[index], append(starts, end)[index+1]
	return Excerpt{text[:starts[0]], text[starts[0]:from], text[from:to], text[to:end], text[end:]}, true
}

// entryOffsets returns where each key of the block mapping at a path starts its line, and where the mapping ends.
func entryOffsets(text string, path Path) (starts []int, end int) {
	const unknown = -1
	outer, indent := unknown, unknown // of the last key found on the path, and of the keys under it
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		if column := len(line) - len(content); content != "" && content[0] != '\n' && content[0] != '#' {
			if indent == unknown {
				indent = column
			}
			switch {
			case column <= outer:
				return starts, end
			case column != indent:
			case len(path) == 0 && strings.IndexByte(notAName, content[0]) >= 0:
				return nil, end
			case len(path) == 0:
				starts = append(starts, end)
			case opens(content, path[0]):
				path, outer, indent = path[1:], column, unknown
			}
		}
		end += len(line)
	}
	return starts, end
}

// opens reports whether a line has a key, and no value after it.
func opens(line, key string) bool {
	rest, found := strings.CutPrefix(line, key+":")
	rest = strings.TrimSpace(rest)
	return found && (rest == "" || rest[0] == '#')
}

// Text returns the excerpt as a document.
func (e Excerpt) Text() string { return e.head + e.entry + e.tail }

// Rejoin returns the whole document, given an edited Text. It reports false if the edit went beyond the entry.
func (e Excerpt) Rejoin(edited string) (string, bool) {
	entry, sameHead := strings.CutPrefix(edited, e.head)
	entry, sameTail := strings.CutSuffix(entry, e.tail)
	if !sameHead || !sameTail || entry != "" && indentOf(entry) != indentOf(e.entry) && !strings.HasSuffix(e.entry, entry) {
		return "", false
	}
	return e.head + adjoin(e.before, entry) + e.after + e.tail, true
}

func indentOf(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

package secret

import (
	"fmt"
	"index/suffixarray"
	"slices"
	"strings"

	"rollcall/domain/document"
)

const (
	// shortestPiece is the least that counts as a line of a folded value whose other lines are not shown.
	shortestPiece = 6
	// shortestLonePiece is the same for a text of one line, and the least that may be broken inside a word.
	shortestLonePiece = 16
	// shortestCutPiece is the same for a piece that starts or ends inside a word, as lines of base64 do.
	shortestCutPiece = 32
	// mostPlaces bounds the work for a line that starts as many parts of the secrets do.
	mostPlaces = 256

	quoting = `'"\`
	// cutShort ends a stored text that was too long, perhaps within a secret.
	cutShort = "…"
)

// Masker hides what NewMasker's replacer does, and also values that are folded over several
// lines, of which a diff may show only some, with those of another value between them.
type Masker struct {
	exact *strings.Replacer
	// forms has every form of every secret, each followed by a zero byte.
	forms  outline
	index  *suffixarray.Index
	starts map[[shortestFragment]byte][]int
}

// Hiding returns a Masker for some values.
func Hiding(secrets []string) *Masker {
	m := &Masker{exact: NewMasker(secrets), starts: map[[shortestFragment]byte][]int{}}
	added := map[string]bool{}
	for _, secret := range secrets {
		forms := append(encodings(secret), inYAML(secret)...)
		for line := range strings.Lines(secret) {
			forms = append(forms, inYAML(line)...)
		}
		for _, form := range forms {
			if shape := outlineOf(form, 0); len(shape.chars) >= shortestFragment && !added[string(shape.chars)] {
				added[string(shape.chars)] = true
				m.add(shape)
			}
		}
	}
	m.index = suffixarray.New(m.forms.chars)
	return m
}

func (m *Masker) add(form outline) {
	start := [shortestFragment]byte(form.chars)
	m.starts[start] = append(m.starts[start], len(m.forms.chars))
	m.forms.chars = append(append(m.forms.chars, form.chars...), 0)
	m.forms.gaps = append(m.forms.gaps, form.gaps...)
}

// Replace returns a text with a mask in the place of each secret.
func (m *Masker) Replace(text string) string {
	if len(m.starts) == 0 {
		return m.exact.Replace(text)
	}
	hidden := make([]bool, len(text))
	m.find(text, 0, hidden)
	if strings.Contains(text, "\n-") || strings.Contains(text, "\n+") || strings.Contains(text, `\n-`) || strings.Contains(text, `\n+`) {
		m.find(text, '-', hidden)
		m.find(text, '+', hidden)
	}
	var masked strings.Builder
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && hidden[end] == hidden[start] {
			end++
		}
		if hidden[start] {
			masked.WriteString(document.Mask)
		} else {
			masked.WriteString(m.exact.Replace(text[start:end]))
		}
	}
	return masked.String()
}

// find marks the secrets in a text, or in one side of it as a diff.
func (m *Masker) find(text string, side byte, hidden []bool) {
	shape := outlineOf(text, side)
	shortest := shortestLonePiece
	if strings.Contains(text, "\n") {
		shortest = shortestPiece
	}
	for i := 0; i+shortestFragment <= len(shape.chars); i++ {
		places := m.starts[[shortestFragment]byte(shape.chars[i:])]
		if shape.gaps[i]&lineBreak != 0 && i+shortestPiece <= len(shape.chars) {
			places = slices.Concat(places, m.index.Lookup(shape.chars[i:i+shortestPiece], mostPlaces))
		}
		for _, place := range places {
			if length := m.match(shape, i, place, shortest); length > 0 {
				m.hide(text, shape, i, place, length, hidden)
			}
		}
	}
}

// match returns how much of a text, from i on, is the form at a place: all of it, or whole lines of it.
func (m *Masker) match(text outline, i, place, shortest int) (length int) {
	atStart := place == 0 || m.forms.chars[place-1] == 0
	cutsWord := false
	for n := 0; ; n++ {
		own, seen := m.forms.gaps[place+n], text.gaps[i+n]
		atEnd := m.forms.chars[place+n] == 0
		needed := shortestCutPiece
		switch {
		case atStart && atEnd && !cutsWord:
			needed = shortestFragment
		case atStart && atEnd:
			needed = shortestLonePiece
		case cutsWord:
		case own&space != 0 && m.forms.gaps[place]&space != 0, seen&backslash != 0, atEnd && seen&quote != 0:
			needed = shortest
		}
		if n >= needed && (atEnd || seen&lineBreak != 0) {
			length = n
		}
		breaksWord := n > 0 && seen&space != 0 && own&space == 0
		if atEnd || i+n == len(text.chars) || text.chars[i+n] != m.forms.chars[place+n] || breaksWord && seen&lineBreak == 0 {
			return length
		}
		cutsWord = cutsWord || breaksWord && seen&backslash == 0 // YAML marks such a break with a backslash
	}
}

// hide marks a match line by line, and the quotes at its ends if those are the secret's own.
func (m *Masker) hide(text string, shape outline, i, place, length int, hidden []bool) {
	for n := range length {
		from := shape.offsets[i+n]
		if n > 0 && shape.gaps[i+n]&lineBreak == 0 {
			from = shape.offsets[i+n-1]
		}
		to := shape.offsets[i+n] + 1
		for n == 0 && m.forms.gaps[place]&quote != 0 && from > 0 && strings.IndexByte(quoting, text[from-1]) >= 0 {
			from--
		}
		for n == length-1 && m.forms.gaps[place+length]&quote != 0 && to < len(text) && strings.IndexByte(quoting, text[to]) >= 0 {
			to++
		}
		for at := from; at < to; at++ {
			hidden[at] = true
		}
	}
}

// gap says what was left out before a character of an outline.
type gap uint8

const (
	space gap = 1 << iota
	lineBreak
	quote
	backslash
)

// outline is a text without what folding and quoting add to it: white space, quotes and backslashes.
type outline struct {
	chars []byte
	// offsets says where each character is in the text. gaps has a further item, for the end.
	offsets []int
	gaps    []gap
}

// outlineOf takes \n for a line break too. Given the side - or +, it reads that side of a diff.
func outlineOf(text string, side byte) outline {
	o := outline{chars: make([]byte, 0, len(text)), offsets: make([]int, 0, len(text)), gaps: make([]gap, 0, len(text)+1)}
	isOneLine := !strings.Contains(text, "\n")
	pending, startsLine, otherSide := space|lineBreak, true, false
	for i := 0; i < len(text); i++ {
		char, escaped := text[i], byte(0)
		if char == '\\' && i+1 < len(text) && strings.IndexByte("nrt", text[i+1]) >= 0 {
			i++
			escaped = text[i]
		}
		isSign := side != 0 && startsLine && (char == '-' || char == '+')
		startsLine = char == '\n' || escaped == 'n' && isOneLine
		switch {
		case startsLine:
			pending, otherSide = pending|space|lineBreak, false
		case isSign:
			otherSide = char != side
		case otherSide:
		case strings.HasPrefix(text[i:], cutShort):
			i += len(cutShort) - 1
			pending |= space | lineBreak
		case escaped == 'n':
			pending |= space | lineBreak
		case char <= ' ' || escaped != 0:
			pending |= space
		case char == '\\':
			pending |= quote | backslash
		case strings.IndexByte(quoting, char) >= 0:
			pending |= quote
		default:
			o.chars, o.offsets, o.gaps = append(o.chars, char), append(o.offsets, i), append(o.gaps, pending)
			pending = 0
		}
	}
	o.gaps = append(o.gaps, pending|space|lineBreak)
	return o
}

// inYAML returns a text as it is, and with the escapes of YAML's double quotes: for all but ASCII, and for the rarest characters alone.
func inYAML(text string) []string {
	forms := []string{text}
	for _, highest := range []rune{'~', 0xffff} {
		var escaped strings.Builder
		for _, char := range text {
			switch {
			case char <= highest:
				escaped.WriteRune(char)
			case char <= 0xff:
				fmt.Fprintf(&escaped, `\x%02X`, char)
			case char <= 0xffff:
				fmt.Fprintf(&escaped, `\u%04X`, char)
			default:
				fmt.Fprintf(&escaped, `\U%08X`, char)
			}
		}
		forms = append(forms, escaped.String())
	}
	return forms
}

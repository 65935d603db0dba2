// Package terminal shows plans, tables and the progress of rollouts to a person
// or to the log of a CI job. Text from the server never acts on the terminal.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/fatih/color"
	"github.com/mattn/go-isatty"
)

// Terminal is somewhere to write.
type Terminal struct {
	// Environment is the one that the reader has chosen, if any.
	Environment string

	out io.Writer
	// live is set if a line can be written over.
	live, coloured bool
	// progress is the last line that Progress wrote.
	progress string
}

// New returns a terminal. Colour is always, never or auto, which respects NO_COLOR.
func New(out io.Writer, colour string) *Terminal {
	file, isFile := out.(*os.File)
	live := isFile && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
	return &Terminal{out: out, live: live, coloured: colour == "always" || colour == "auto" && live && os.Getenv("NO_COLOR") == ""}
}

func (t *Terminal) paint(colour color.Attribute, text string) string {
	if text = Plain(text); !t.coloured {
		return text
	}
	brush := color.New(colour)
	brush.EnableColor()
	return brush.Sprint(text)
}

// Warn writes a warning.
func (t *Terminal) Warn(warning string) { fmt.Fprintln(t.out, "warning:", Plain(warning)) }

// Plain spells out control characters, line ends included.
func Plain(text string) string {
	if !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// Table writes rows in columns, the first of them being the header.
func (t *Terminal) Table(rows [][]string) error {
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = shortened(Plain(cell))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func shortened(text string) string {
	const longest = 260 // more than any name
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}

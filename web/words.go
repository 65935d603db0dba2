package web

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"rollcall/domain/calendar"
)

func number(n int) string { return humanize.Comma(int64(n)) }

// Count returns a number with its noun: "1 machine", "1,200 machines".
func Count(n int, noun string) string { return number(n) + " " + english.PluralWord(n, noun, "") }

// agreeing returns the form of a verb or a pronoun that suits a number.
func agreeing(n int, singular, plural string) string { return english.PluralWord(n, singular, plural) }

// allOf is for a sentence such as "It runs on all 5 machines."
func allOf(machines int) string {
	if machines == 1 {
		return "the only machine"
	}
	return "all " + number(machines)
}

func capital(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// shorten cuts text to about limit bytes.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// some names the first few of a list, and counts the rest.
func some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + number(len(names)-limit) + " more"
}

func first[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

func relative(moment time.Time) string { return calendar.Relative(moment, time.Now()) }

func lasted(duration time.Duration) string {
	if duration < time.Second {
		return "under a second"
	}
	return strings.NewReplacer("h", " h ", "m0s", " min", "m", " min ", "s", " s").Replace(duration.Round(time.Second).String())
}

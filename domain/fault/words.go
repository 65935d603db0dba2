package fault

import (
	"context"
	"slices"
	"strings"
)

// Libraries pass on Go's words for a wait that has ended, often as text alone.
var jargon = strings.NewReplacer(
	" (Client.Timeout exceeded while awaiting headers)", "",
	context.DeadlineExceeded.Error(), "there was no answer in time",
	context.Canceled.Error(), "it was interrupted",
)

// Words returns an error's text for people to read.
func Words(err error) string { return jargon.Replace(err.Error()) }

// worded returns a format's arguments, with errors as their Words.
func worded(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if err, is := arg.(error); is {
			args[i] = Words(err)
		}
	}
	return args
}

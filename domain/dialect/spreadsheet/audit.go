package spreadsheet

import (
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"time"

	"rollcall/domain/audit"
	"rollcall/domain/stream"
)

// AuditLog returns entries as CSV.
func AuditLog(entries iter.Seq2[audit.Entry, error]) stream.Output {
	return func(to io.Writer) error {
		out := csv.NewWriter(to)
		if err := out.Write([]string{"id", "at", "actor", "via", "action", "subject", "detail"}); err != nil {
			return err
		}
		for e, err := range entries {
			if err != nil {
				return err
			}
			cells := []string{strconv.Itoa(e.ID), e.At.UTC().Format(time.RFC3339), guard(e.Actor), guard(e.Via), e.Action, guard(e.Subject), guard(e.Detail)}
			if err := out.Write(cells); err != nil {
				return err
			}
		}
		out.Flush()
		return out.Error()
	}
}

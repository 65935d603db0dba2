package fault_test

import (
	"context"
	"fmt"
	"testing"

	"rollcall/domain/fault"
)

func TestARefusalSaysThatTimeRanOutInPlainWords(t *testing.T) {
	t.Parallel()
	got := fault.New(fault.Conflict, "Cloud %s: %v.", "lab", fmt.Errorf("sign in: %w", context.DeadlineExceeded)).Error()
	if want := "Cloud lab: sign in: there was no answer in time."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

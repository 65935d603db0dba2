package machineclass_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
)

func TestSharesAreGardeners(t *testing.T) {
	t.Parallel()
	rows := strings.Split(strings.TrimSpace(readFile(t, "distribution.tsv")), "\n")[1:]
	if len(rows) == 0 {
		t.Fatal("found no rows")
	}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		var amount document.Surge
		if err := amount.UnmarshalText([]byte(cells[0])); err != nil {
			t.Fatal(err)
		}
		total, _ := strconv.Atoi(cells[1])
		zones, _ := strconv.Atoi(cells[2])
		shares := make([]string, zones)
		for i := range shares {
			shares[i] = machineclass.ShareAmount(amount.Amount, total, i, zones).String()
		}
		if got := strings.Join(shares, ","); got != cells[3] {
			t.Errorf("%s of %d over %d zones: got %s, want %s", amount, total, zones, got, cells[3])
		}
	}
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

package constraints_test

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"rollcall/domain/constraints"
)

// rows returns a table's rows by the names of its columns.
func rows(t *testing.T, name string) []map[string]string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	var table []map[string]string
	for _, line := range lines[1:] {
		row, cells := map[string]string{}, strings.Split(line, "\t")
		for i, column := range strings.Split(lines[0], "\t") {
			row[column] = cells[i]
		}
		table = append(table, row)
	}
	return table
}

func check(t *testing.T, row map[string]string, canonical string, object any, err error) {
	t.Helper()
	if (err != nil) != (row["status"] == "error") {
		t.Errorf("%q: error = %v", row, err)
	}
	if err != nil || row["status"] == "error" {
		return
	}
	encoded, err := json.Marshal(object)
	var got, want any
	if err := errors.Join(err, json.Unmarshal(encoded, &got), json.Unmarshal([]byte(row["json"]), &want)); err != nil {
		t.Fatal(err)
	}
	if canonical != row["canonical"] || !reflect.DeepEqual(got, want) {
		t.Errorf("%q: got %q and %s", row, canonical, encoded)
	}
}

func parse(t *testing.T, text string) constraints.Set {
	t.Helper()
	set, err := constraints.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestParseAgreesWithJuju(t *testing.T) {
	t.Parallel()
	for _, row := range rows(t, "constraints.tsv") {
		set, err := constraints.Parse(row["input"])
		check(t, row, set.String(), set.Object(), err)
		if again := parse(t, set.String()); again.String() != set.String() {
			t.Errorf("%q reads back as %q", set, again)
		}
	}
}

func TestMergeAgreesWithJuju(t *testing.T) {
	t.Parallel()
	for _, row := range rows(t, "constraints-merge.tsv") {
		base, override := parse(t, row["model"]), parse(t, row["override"])
		merged := constraints.Merge(base, override)
		check(t, row, merged.String(), merged.Object(), errors.Join(base.Conflict(), override.Conflict()))
	}
}

func TestDirectivesAgreeWithJuju(t *testing.T) {
	t.Parallel()
	for _, row := range rows(t, "storage-directives.tsv") {
		directive, err := constraints.ParseDirective(row["input"])
		check(t, row, "", map[string]any{"pool": directive.Pool, "size": int(directive.Size), "count": directive.Count}, err)
		if again, _ := constraints.ParseDirective(directive.String()); err == nil && again != directive {
			t.Errorf("%q reads back as %q", directive, again)
		}
	}
}

func TestEveryBadConstraintIsNamed(t *testing.T) {
	t.Parallel()
	_, err := constraints.Parse("mem=4g core=2 zones=a root-disk=1e99")
	for _, want := range []string{`"mem=4g"`, `did you mean "cores"?`, `"root-disk=1e99"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want it to hold %s", err, want)
		}
	}
}

func TestCombineSatisfiesBoth(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ a, b, want string }{
		{"mem=16G cores=2", "mem=4G cores=10", "cores=10 mem=16384M"},
		{"mem=", "mem=1G", "mem=1024M"},
		{"spaces=db zones=a,b", "spaces=^dmz,db zones=b,c", "spaces=db,^dmz zones=b"},
		{"arch=amd64", "arch=arm64", "conflict"},
		{"spaces=db", "spaces=^db", "conflict"},
		{"zones=a", "zones=b", "conflict"},
		{"instance-type=large", "mem=1G", "conflict"},
	} {
		combined, err := constraints.Combine(parse(t, c.a), parse(t, c.b))
		if (err != nil) != (c.want == "conflict") || err == nil && combined.String() != c.want {
			t.Errorf("%q with %q = %q, %v; want %s", c.a, c.b, combined, err, c.want)
		}
	}
}

func TestBasesAndSeries(t *testing.T) {
	t.Parallel()
	for series, written := range map[string]string{
		"precise": "ubuntu@12.04", "quantal": "ubuntu@12.10", "eoan": "ubuntu@19.10", "noble": "ubuntu@24.04",
		"resolute": "ubuntu@26.04", "centos7": "centos@7",
	} {
		named, err := constraints.ParseBase(series)
		spelt, _ := constraints.ParseBase(written + "/stable")
		if err != nil || named != spelt || named.String() != written || spelt.Series() != series {
			t.Errorf("%s = %v, %v; %s = %v with series %q", series, named, err, written, spelt, spelt.Series())
		}
	}
	for _, bad := range []string{"", "nobel", "ubuntu@", "ubuntu@24.04/wild", "24.04"} {
		if base, err := constraints.ParseBase(bad); err == nil {
			t.Errorf("%q is read as %v", bad, base)
		}
	}
}

func FuzzWhatIsReadIsWrittenBack(f *testing.F) {
	f.Add(`mem=1.5G spaces=db,^dmz root-disk-source=a\ b`)
	f.Add("ebs,1e3GiB,2")
	f.Fuzz(func(t *testing.T, text string) {
		if set, err := constraints.Parse(text); err == nil {
			if again := parse(t, set.String()); !reflect.DeepEqual(again, set) {
				t.Errorf("%q reads back as %q", set, again)
			}
		}
		if directive, err := constraints.ParseDirective(text); err == nil {
			if again, err := constraints.ParseDirective(directive.String()); again != directive {
				t.Errorf("%q reads back as %q, %v", directive, again, err)
			}
		}
	})
}

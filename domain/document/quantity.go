package document

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Quantity is a size as Kubernetes writes it: 4Gi, 1.5Ti or 500M.
type Quantity string

// Units of a Quantity, in bytes.
const (
	MiB = 1 << 20
	GiB = 1 << 30
)

// hugeExponent would keep the parser busy for minutes.
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// Parse returns the quantity's value.
func (q Quantity) Parse() (resource.Quantity, error) {
	const longest = 40
	text := strings.TrimSpace(string(q))
	if len(text) > longest || hugeExponent.MatchString(text) || !strings.ContainsAny(text, "0123456789") {
		return resource.Quantity{}, errors.New("not a quantity")
	}
	return resource.ParseQuantity(text)
}

// In returns how many whole units the quantity holds, or 0 if it is no quantity.
func (q Quantity) In(unit int64) int {
	parsed, _ := q.Parse() // check reports the error
	return int(parsed.Value() / unit)
}

// check accepts a quantity that is left out.
func (q Quantity) check(least, most Quantity, provider string, at source.Place, report *fault.Report) {
	if q == "" {
		return
	}
	switch parsed, err := q.Parse(); {
	case err != nil:
		report.Errorf(at, "%.80q is not a size; write a number and a unit, such as 512Mi, 20Gi or 1Ti", q)
	case parsed.Cmp(resource.MustParse(string(least))) < 0:
		report.Errorf(at, "%s is less than %s; write the size with its unit, such as 20Gi", q, least)
	case parsed.Cmp(resource.MustParse(string(most))) > 0:
		report.Errorf(at, "%s is more than the %s that %s allows; use a smaller size", q, most, provider)
	}
}

// QuantityOf returns a count of MiB in the largest unit that divides it.
func QuantityOf(mebibytes int) Quantity {
	if mebibytes%1024 == 0 {
		return Quantity(fmt.Sprintf("%dGi", mebibytes/1024))
	}
	return Quantity(fmt.Sprintf("%dMi", mebibytes))
}
